import { describe, expect } from "vitest";
import { HIDDEN_BY_CODEX } from "../../src/tooling/clients/rules.js";
import { needs } from "../support/needs.js";
import { installPinned } from "../support/pinned.js";
import { CHECKOUT, project, toolsheet } from "../support/project.js";
import { CLIENTS } from "./clients.js";
import { canIsolate, converse } from "./isolated.js";

const test = needs(canIsolate(), "Linux namespaces, with unshare and ip");

/** Registers a project in a fresh home folder, and runs the client there. */
async function run(client, root, script) {
  const { package: name, version, files } = CLIENTS[client];
  const home = project(files);
  const { status, stderr } = await toolsheet(root, ["install", client, "--name", "desk"], { env: { HOME: home } });
  expect(status, stderr).toBe(0);
  return converse(await installPinned(name, version), home, { client, ...script });
}

const echo = (properties) =>
  project({
    "manifest/a.yaml": {
      server: { instructions: "Echoes things.\nIt has one tool." },
      env: { API_TOKEN: { secret: true }, WHO: { default: "world" } },
      tools: { echo: { description: "Gives its input back.", input: { properties }, handler: "handlers/echo.js" } },
    },
    "handlers/echo.js": `export default (input, { env }) =>
      \`got \${Object.entries(input).join(" ")} for \${env.WHO}, with a token of \${env.API_TOKEN.length}\`;`,
  });
const env = { API_TOKEN: "dummy-token" };

describe.each(Object.keys(CLIENTS))("%s", (client) => {
  test("lists the example's tools, and completes a call", async () => {
    const call = { tool: "search_products", input: { query: "kettle" } };
    const { tools, result, printed } = await run(client, CHECKOUT, call);
    expect(Object.keys(tools).sort(), printed).toEqual(["add", "search_products", "subtract"]);
    // Some clients put lines of their own around a result.
    expect(JSON.parse(result.match(/^\{.*\}$/m))).toMatchObject({ products: [{ id: "kettle" }], currency: "EUR" });
  });

  test("passes variables on, types each choice, and may add keys of its own", async () => {
    const added = client === "gemini" ? { wait_for_previous: true } : {};
    const root = echo({ size: { enum: [1, 2] }, sure: { const: true } });
    const input = { size: 2, sure: true, ...added };
    const { tools, result, printed } = await run(client, root, { tool: "echo", input, env });
    expect(result, printed).toMatch(/^got (size,2 sure,true|sure,true size,2) for world, with a token of 11$/m);
    expect(Object.keys(tools.echo.properties).sort()).toEqual(Object.keys(input));
    expect(tools.echo.properties).toMatchObject({ size: { type: "integer" }, sure: { type: "boolean" } });
  });

  test("can say why the server did not start", async () => {
    const { printed } = await run(client, echo({}), { args: CLIENTS[client].diagnose });
    expect(printed).toMatch(/The server could not start: [^\n]*not set:\W+API_TOKEN/);
  });
});

describe("gemini takes a result that is JSON but no object", () => {
  test("from the example's add", async () => {
    const { result, printed } = await run("gemini", CHECKOUT, { tool: "add", input: { a: 2, b: -2 } });
    expect(result, printed).toMatch(/^0$/m);
  });

  test("from a tool that gives a list, whether or not it declares its output", async () => {
    const list = async (rest) => {
      const root = project({
        "manifest/a.yaml": { tools: { list: { description: "Lists.", handler: "list.js", ...rest } } },
        "list.js": "export default () => [1, 2];",
      });
      return (await run("gemini", root, { tool: "list", input: {} })).result;
    };
    expect(await list()).toMatch(/^\[1,2\]$/m);
    expect(await list({ output: { type: "array" } })).toMatch(/^(\{"result":)?\[1,2\]/m);
  });
});

describe("the rules of check --clients hold for codex", () => {
  test("hidden-keyword", async () => {
    const properties = {
      n: { type: "number", minimum: 1, maximum: 5, exclusiveMinimum: 0, exclusiveMaximum: 9, multipleOf: 1 },
      s: { type: "string", minLength: 2, maxLength: 9, pattern: "^a", format: "hostname", default: "ab" },
      l: { type: "array", items: { type: "string" }, minItems: 1, maxItems: 3, uniqueItems: true },
      o: { type: "object", minProperties: 1, maxProperties: 3, description: "Kept." },
    };
    const { tools } = await run("codex", echo(properties), { env });
    const lost = Object.entries(properties).flatMap(([name, schema]) =>
      Object.keys(schema).filter((keyword) => !(keyword in tools.echo.properties[name])),
    );
    expect(lost.sort()).toEqual(HIDDEN_BY_CODEX.toSorted());
    expect(tools.echo.properties.o.description).toBe("Kept. At most 3 keys.");
  });

  test("no-instructions", async () => {
    // Codex holds tools back only from a model that it knows.
    const { requests } = await run("codex", echo({}), { env, model: "gpt-6-sol" });
    const first = JSON.stringify(requests[0]);
    expect(first).toContain("mcp__desk: Echoes things.");
    expect(first).not.toMatch(/It has one tool|Gives its input back/);
  });
});
