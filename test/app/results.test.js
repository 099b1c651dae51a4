import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connectForTest, ERAS, LEGACY, serveTools, textOf, Wire } from "../support/clients.js";
import { project } from "../support/project.js";

const SECRET = 's3cr/et "k€y"+9';
const echo = { input: { properties: { value: {} } }, handler: "h.js#echo" };
const rows = (more) => ({
  properties: { note: { type: "string" }, rows: { type: "array" }, ids: { type: "array" }, ...more },
});
const files = (server) => ({
  "manifest/a.yaml": {
    server: { limits: { result: 400 }, ...server },
    env: { KEY: { secret: true } },
    tools: {
      echo,
      roomy: { ...echo, limits: { result: 5000 } },
      cuttable: { ...echo, output: rows({ truncated: { type: "boolean" } }) },
      whole: { ...echo, output: rows() },
      leak: { ...echo, handler: "h.js#leak" },
    },
    resources: { bytes: { uri: "n://bytes", handler: "h.js#bytes" } },
    prompts: { leak: { text: "${env.KEY}" } },
  },
  "h.js": `
import { ProtocolError, ToolError } from "toolsheet";
export const echo = ({ value }) => value;
export const bytes = (_input, { env }) => Buffer.from("<" + env.KEY + ">");
export function leak({ value }, { env: { KEY } }) {
  console.log(KEY, { KEY });
  if (value === "error") throw new Error("bad " + KEY);
  if (value === "tool") throw new ToolError("bad " + KEY);
  if (value === "protocol") throw new ProtocolError(1, KEY, { KEY });
  if (value === "edge") return "x".repeat(290) + KEY.repeat(50);
  return { [KEY]: [encodeURIComponent(KEY), JSON.stringify(KEY), Buffer.from("user:" + KEY).toString("base64")] };
}`,
});
const open = (era, server, env) => Wire.open(era, project(files(server)), { env: { KEY: SECRET, ...env } });

describe.each(ERAS)("in %s", (era) => {
  test("a long result is never cut silently", async () => {
    const wire = await open(era);
    const long = "😀".repeat(500);
    const text = textOf(await wire.call("echo", { value: long }));
    const [kept, notice] = text.split("\n");
    expect([text.length <= 400, kept.isWellFormed()]).toEqual([true, true]);
    expect(notice).toContain(`${1000 - kept.length} of 1000 characters are missing, since a result can have 400`);
    expect(textOf(await wire.call("roomy", { value: long }))).toBe(long);
    expect(textOf(await wire.call("echo", { value: { content: [{ type: "text", text: long }] } }))).toContain(
      "Truncated",
    );

    const value = { ids: [1, 2], rows: Array.from({ length: 100 }, (_, id) => ({ id })) };
    const cut = await wire.call("cuttable", { value });
    expect(cut.structuredContent).toEqual({ ids: [1, 2], rows: value.rows.slice(0, 37), truncated: true });
    expect(JSON.parse(textOf(cut))).toEqual(cut.structuredContent);
    for (const [name, sent] of [
      ["whole", value],
      ["echo", value],
      ["cuttable", { note: long }],
    ]) {
      expect(await wire.call(name, { value: sent })).toMatchObject({
        isError: true,
        content: [{ text: expect.stringMatching(/\d{4} characters, over the limit of 400\. Ask for less/) }],
      });
    }
  });

  test("a secret reaches no result, error, log or cache", async () => {
    const cache = project();
    const wire = await open(era, {}, { TOOLSHEET_CACHE: cache });
    for (const value of ["data", "error", "tool", "protocol", "edge"]) await wire.call("leak", { value });
    await wire.call("echo", { [SECRET]: SECRET });
    await wire.request("prompts/get", { name: "leak" });
    const { result } = await wire.request("resources/read", { uri: "n://bytes" });
    expect(Buffer.from(result.contents[0].blob, "base64").toString()).toBe("<[redacted]>");
    wire.child.stdin.end();
    await wire.exited;

    const cached = readdirSync(cache, { recursive: true, withFileTypes: true }).filter((item) => item.isFile());
    const everything = [
      JSON.stringify(wire.messages),
      wire.stderr,
      ...cached.map((item) => readFileSync(join(item.parentPath, item.name), "utf8")),
    ];
    expect(everything.join()).not.toMatch(/s3cr|czNjci9ldCAi|nMzY3IvZXQg|zM2NyL2V0/);
    expect([wire.stderr.includes("[redacted]"), cached.length > 1]).toEqual([true, true]);
  });

  test("the official client takes every result that fits its schema", async () => {
    const properties = {
      name: { type: "string", pattern: "^[\\w-.]+$" },
      price: { type: "number", multipleOf: 0.01 },
      site: { type: "string", format: "url" },
      labels: { type: "object", patternProperties: { "^x\\_": {} }, additionalProperties: false },
    };
    const tools = { echo: { ...echo, output: { properties } } };
    const client = await connectForTest(era, project({ ...files(), "manifest/a.yaml": { tools } }));
    expect((await client.listTools()).tools[0].outputSchema.properties.price.description).toBe("A multiple of 0.01.");
    const value = { name: "a-b", price: 19.99, site: "http://localhost", labels: { x_a: 1 } };
    expect((await client.callTool({ name: "echo", arguments: { value } })).structuredContent).toEqual(value);
    expect((await client.callTool({ name: "echo", arguments: { value: { name: "a b" } } })).isError).toBe(true);
  });

  test("maskErrors hides every message but a ToolError's", async () => {
    const wire = await open(era, { maskErrors: true });
    expect(textOf(await wire.call("leak", { value: "error" }))).toBe(
      'The tool "leak" failed. The cause is in the server\'s log.',
    );
    expect(textOf(await wire.call("leak", { value: "tool" }))).toBe("bad [redacted]");
    await expect.poll(() => wire.stderr).toContain("Error: bad [redacted]");
  });
});

test("a tool that ran says so when only its result fails", async () => {
  const failing = { command: { run: [process.execPath, "--version"] }, output: { type: "number" } };
  const { call } = await serveTools({ reads: { ...failing, annotations: { readOnlyHint: true } }, writes: failing });
  const answers = [await call("reads"), await call("writes")];
  expect(answers.map((text) => [text.includes("output schema"), text.includes("itself ran")])).toEqual([
    [true, false],
    [true, true],
  ]);
});

test("a long id in a JSON file keeps its digits, through select and output", async () => {
  const { json } = await serveTools(
    { selected: { file: "a.json", select: "[id]" }, checked: { file: "a.json", output: { type: "object" } } },
    { files: { "a.json": '{"id": 1234567890123456789}' } },
  );
  expect([await json("selected"), await json("checked")]).toEqual([
    ["1234567890123456789"],
    { id: "1234567890123456789" },
  ]);
});

test("a plain URI is found with its accents escaped or not", async () => {
  const wire = await Wire.open(
    LEGACY,
    project({ "manifest/a.yaml": "resources: { r: { uri: 'n://café', text: a } }" }),
  );
  for (const uri of ["n://café", "n://caf%C3%A9"])
    expect((await wire.request("resources/read", { uri })).result.contents).toMatchObject([{ uri, text: "a" }]);
});
