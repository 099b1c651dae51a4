import { describe, expect, test } from "vitest";
import { ERAS, MODERN, Wire } from "../support/clients.js";
import { project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const SECRET = "hunter2-hunter2-hunter2";
const rows = (count) => ({
  source: "db",
  query: `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count}) select i from n`,
});

async function serve(era, capabilities) {
  const api = await mockServer((request, response) => response.writeHead(Number(request.url.slice(1))).end("said"));
  const get = (status) => ({ http: { source: "api", get: `/${status}` } });
  const input = {
    properties: {
      count: { type: "integer" },
      lines: { type: "array", items: { type: "object", required: ["sku"] } },
    },
  };
  const flagged = { properties: { list: { type: "array" }, truncated: { type: "boolean" } } };
  const manifest = {
    server: { limits: { result: 1000 } },
    env: { KEY: { secret: true } },
    sources: { api: { http: { url: api.url } }, db: { sql: { url: "sqlite:a.db" } } },
    tools: {
      short: { input, text: "é" },
      text: { text: "x".repeat(2000) },
      few: { sql: rows(3) },
      many: { sql: rows(900) },
      csv: { sql: { ...rows(400), maxRows: 500 }, as: "csv" },
      list: { handler: "list.ts", output: flagged },
      found: get(200),
      missing: get(404),
      steps: { steps: { a: get(200), b: get(418) } },
      outer: { call: { tool: "found" } },
      later: { task: "optional", text: "done" },
    },
  };
  const list = "export default () => ({ list: Array(900).fill(1), truncated: false });";
  const root = project({ "manifest/a.yaml": manifest, "list.ts": list, "a.db": "" });
  const wire = await Wire.open(era, root, { args: ["--audit"], env: { KEY: SECRET }, capabilities });
  expect(wire.opening.error).toBeUndefined();
  const lines = () => wire.stderr.match(/^\{"time".*\n/gm)?.map((line) => JSON.parse(line)) ?? [];
  /** The call's result, and its lines. */
  async function call(name, input, params, count = 1) {
    const before = lines().length;
    const result = await wire.call(name, input, params);
    await expect.poll(() => lines().length).toBe(before + count);
    return [result, ...lines().slice(before)];
  }
  return { wire, call };
}

describe.each(ERAS)("an audit line in %s", (era) => {
  test("has the client, the result's size, whether it was cut, a status and what was refused", async () => {
    const { call, wire } = await serve(era);
    const [{ content }, short] = await call("short");
    expect(short).toMatchObject({ client: "test", bytes: Buffer.byteLength(JSON.stringify({ content })) });
    expect(short).not.toHaveProperty("status");

    const cuts = { short: false, few: false, text: true, many: true, csv: true, list: true };
    for (const [name, truncated] of Object.entries(cuts))
      expect((await call(name))[1]).toMatchObject({ target: name, outcome: "ok", truncated });
    for (const [name, status] of Object.entries({ found: 200, missing: 404, steps: 418 }))
      expect((await call(name))[1]).toMatchObject({ target: name, status });
    const [, inner] = await call("outer", {}, {}, 2);
    expect(inner).toMatchObject({ parent: "outer", client: "test", status: 200, bytes: 6 });

    const [, refused] = await call("short", { count: "private", lines: [{ sku: 1 }, { note: "private" }], cont: 1 });
    expect(refused.refused).toEqual(["count", "lines[1].sku", "cont"]);
    expect(wire.stderr).not.toContain("private");
  });
});

test("a caller's own text is bounded and redacted, and a task keeps its client's name", async () => {
  const { call, wire } = await serve(MODERN, { extensions: { "io.modelcontextprotocol/tasks": {} } });
  const long = (start) => `${start}${"k".repeat(30)}${SECRET}\n${"z".repeat(5000)}`;
  const input = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [long(index), 1]));
  const _meta = { "io.modelcontextprotocol/clientInfo": { name: long("c"), version: "1" } };
  const [, line] = await call("short", input, { _meta });
  const [, unknown] = await call(long("t"));
  expect([line.refused.length, line.refused[0].length, line.client.length]).toEqual([10, 41, 101]);
  expect(unknown.target).toHaveLength(201);
  expect(wire.stderr).not.toContain("hunter");

  const [, ...lines] = await call("later", {}, {}, 2);
  expect(lines.find(({ task }) => task)).toMatchObject({ outcome: "ok", client: "test" });
});
