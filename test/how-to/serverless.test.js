import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { connectHttp, LEGACY, MODERN, officialClient, textOf } from "../support/clients.js";
import { exec, project } from "../support/project.js";
import { confined, confinedTest, install, packagesIn, recipe } from "./recipe.js";

const test = confinedTest();
const { page, files } = recipe("serverless");
const INVOKE = fileURLToPath(new URL("invoke.js", import.meta.url));
const SECRETS = { TEAM_KEY: "a-key-for-the-whole-team", TOOLSHEET_STATE_KEY: "k".repeat(32) };
const ENDPOINT = "https://hello.example.com/mcp";

const OTHER_FILES = {
  "package.json": '{ "type": "module" }',
  "manifest/auth.yaml": recipe("container").files["manifest/auth.yaml"],
  "manifest/tools.yaml": {
    tools: {
      greet: { input: { properties: { name: { type: "string" } } }, handler: "handlers/greet.ts" },
      ask: { confirm: "Sure?", text: "Done." },
    },
  },
  "handlers/greet.ts": "export default ({ name }: { name: string }) => `Hello, ${name}.`;",
};

let root;

/** A `fetch` that uses no network: it gives each request to a new process. */
const fetchThrough = (file) => async (url, init) => {
  root ??= install(project({ ...files, ...OTHER_FILES }), packagesIn(page));
  const [command, ...args] = confined(root, root, [process.execPath, INVOKE, file]);
  const { status, stdout, stderr } = await exec(command, args, {
    env: { PATH: process.env.PATH, HOME: root, ...SECRETS },
    input: JSON.stringify({ ...init, url, headers: Object.fromEntries(new Headers(init.headers)) }),
  });
  if (status !== 0) throw new Error(stderr);
  const { body, ...rest } = JSON.parse(stdout);
  return new Response(body || null, rest);
};

const connect = (file, era, client) =>
  connectHttp(era, ENDPOINT, {
    client,
    fetch: fetchThrough(file),
    headers: { authorization: `Bearer ${SECRETS.TEAM_KEY}` },
  });

test.each([
  ["mcp.js", LEGACY],
  ["lambda.js", LEGACY],
  ["google.js", MODERN],
])("%s answers a client of %s", async (file, era) => {
  const client = await connect(file, era);
  expect(textOf(await client.callTool({ name: "greet", arguments: { name: "Zoë" } }))).toBe("Hello, Zoë.");
});

test("one process takes the answer to the question of another", async () => {
  const client = officialClient(MODERN, { capabilities: { elicitation: {} } });
  const asked = [];
  client.setRequestHandler("elicitation/create", ({ params }) => {
    asked.push(params.message);
    return { action: "accept", content: {} };
  });
  await connect("mcp.js", MODERN, client);
  expect([textOf(await client.callTool({ name: "ask" })), asked]).toEqual(["Done.", ["Sure?"]]);
});

test("a request needs the key and the host name", async () => {
  const send = async (url) => (await fetchThrough("mcp.js")(url, { method: "POST" })).status;
  expect([await send(ENDPOINT), await send("https://other.example.com/mcp")]).toEqual([401, 403]);
});
