// A failure tells a caller what happened in the caller's words. The project's own names go to the log and to its author.

import { expect, test, vi } from "vitest";
import { connectForTest, ERAS, MODERN, textOf, Wire } from "../support/clients.js";
import { sqliteEngine } from "../support/databases.js";
import { project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

/** Everything that is private to the project below has `zz` in its name. */
const INTERNAL =
  /zz|limits\.\w|pages\.\w|sql\.\w|tls\.\w|server\.[a-z]|rateLimit|allowDash|not_null|\bselect (found|needs)|`|\$\{|\bctx\b|elicitation|createMessage|roots\/list|handler|middleware|--read-only|\[1-9\]|\[object/i;

const reads = { annotations: { readOnlyHint: true } };
const takes = (properties) => ({ input: { properties, required: Object.keys(properties) } });
const code = (name) => ({ handler: `handlers/zz.js#${name}` });
const sql = (query, more) => ({ sql: { source: "zz_db", query, ...more } });
const get = (path, more) => ({ http: { source: "zz_api", get: path, ...more } });
const calling = (tool, given) => ({ call: { tool, arguments: given } });
const node = (script, ...args) => ({ command: { run: [process.execPath, "zz.cjs", script, ...args] } });
const SMALL = { limits: { response: "1KiB" } };
const LONG_ID = { type: ["integer", "string"], format: "int64", pattern: "^-?[1-9][0-9]{15,18}$" };

const INTERNAL_TOOLS = {
  zz_lookup: get("/refuse"),
  zz_claimed: { text: "${user.org}" },
  zz_strict: { ...takes({ n: { type: "integer", maximum: 5 } }), text: "x" },
  zz_slow: { ...reads, timeout: "20ms", ...code("never") },
  zz_masked: { mask: { fields: ["email"] }, ...get("/refuse") },
  zz_shaped: { output: { required: ["id"], properties: { id: {} } }, ...get("/object") },
  zz_back: code("loop"),
};

/** By tool: its entry, what a caller is told, what only the author is, and the arguments. */
const FAILURES = {
  refused: [calling("zz_claimed"), /^A part of this call needs the claim "org"/, 'Calling "zz_claimed" failed'],
  passed_on: [
    { ...takes({ n: {} }), ...calling("zz_strict") },
    /n: got 9; expected an integer \(at most 5\)/,
    "zz_strict",
    { n: 9 },
  ],
  slow_part: [calling("zz_slow"), /^A part of this call timed out after 20 ms/, "zz_slow"],
  slow: [INTERNAL_TOOLS.zz_slow, /^"slow" timed out after 20 ms\. A smaller request/, "`timeout` setting"],
  withheld: [calling("zz_masked"), /^The API answered 422\. The rest is withheld/, "zz_masked"],
  misshapen: [calling("zz_shaped"), /does not match its output schema:\n- id: missing/, "zz_shaped"],
  loop: [code("back"), /in a loop\. This is a fault in the server/, "loop -> zz_back -> loop"],
  lost: [code("lost"), /a tool that does not exist/, "zz_gone"],
  rolled_back: [
    {
      transaction: "zz_db",
      steps: { zz_add: sql("insert into t values (2)", { write: true }), zz_mail: get("/refuse") },
    },
    /name is taken.*\nStep 2 of 2 failed\. All changes to the database were rolled back\.$/,
    'The step "zz_mail" failed. All changes to "zz_db" were rolled back.',
  ],
  half_done: [
    { steps: { zz_post: { http: { source: "zz_api", post: "/object" } }, zz_mail: get("/refuse") } },
    /Step 2 of 2 failed\. If an earlier step changed anything, it stays changed\.$/,
    'If the step "zz_post" changed',
  ],
  no_row: [
    { steps: { zz_find: sql("select a from t where a = 7"), zz_use: { text: "${steps.zz_find.rows.0.a}" } } },
    /^An earlier step found no item 1/,
    "steps.zz_find.rows",
  ],
  empty_path: [
    { steps: { zz_find: get("/object"), zz_use: get("/users/${steps.zz_find.blank}") } },
    /^A value that the server worked out goes into a path/,
    "steps.zz_find.blank",
  ],
  confirmed: [
    { confirm: "Sure?", text: "x" },
    /needs to ask the person a question.*another client/,
    "elicitation/create",
  ],
  sampled: [code("sample"), /needs to ask the client's model/, "sampling/createMessage"],
  rooted: [code("roots"), /which folders are open/, "roots/list"],
  claimed: [{ text: "${user.org}" }, /needs the claim "org", and only a caller who signs in/, "${user.org}"],
  huge_answer: [
    { ...SMALL, ...get("/huge") },
    /^The API's answer is over 1024 bytes, so reading stopped/,
    "limits.response",
  ],
  huge_file: [
    { ...SMALL, ...takes({ name: {} }), file: "data/${input.name}" },
    /has 2048 bytes, over the most/,
    "limits.response",
    { name: "big.txt" },
  ],
  huge_result: [{ ...reads, ...code("huge"), limits: { result: 100 } }, /over the limit of 100\b/, "limits.result"],
  huge_row: [
    { ...sql("select hex(zeroblob(400)) as a"), limits: { result: 100 } },
    /^The first row alone is over/,
    "limits.result",
  ],
  huge_item: [
    { ...get("/list", { pages: { next: "link" } }), limits: { result: 50 } },
    /^The first item alone/,
    "limits.result",
  ],
  cut_rows: [
    { ...sql("select 1 as a union select 2", { maxRows: 1 }), select: "length(rows)" },
    /more than the 1 row/,
    "sql.maxRows",
  ],
  cut_write: [
    { ...sql("insert into t values (3), (4) returning a", { write: true, maxRows: 1 }), select: "length(rows)" },
    /more than the 1 row.*so it changed nothing/,
    "partial: true",
  ],
  cut_items: [
    { ...get("/list", { pages: { next: "link", max: 1 } }), select: "length(items)" },
    /may go on after the 1 item/,
    "pages.max",
  ],
  no_list: [
    get("/object", { pages: { next: "link", items: "data" } }),
    /has no list at data: \{"blank"/,
    "pages.items",
  ],
  no_key: [
    { ...get("/object"), select: "total" },
    /^The server found no "total" in an object that has: blank/,
    "not_null",
  ],
  no_tls: [{ http: { source: "zz_tls", get: "/" } }, /certificates cannot be used, so nothing was sent/, "tls.ca"],
  no_database: [{ sql: { source: "zz_none", query: "select 1" } }, /^The database's file does not exist/, "zz_none.db"],
  hidden_write: [code("write"), /^The query failed: .*(readonly|only reading)/, "sources.zz_db.transaction"],
  dashed: [
    { ...takes({ name: {} }), ...node("echo", "${input.name}") },
    /^name: got "-x".*Send another value\.$/,
    "allowDash",
    { name: "-x" },
  ],
  uneven: [
    { ...takes({ a: {}, b: {} }), ...node("echo", ["${input.a}", "${input.b}"]) },
    /^The lists a and b must be equally long/,
    "${input.a}",
    { a: [1], b: [1, 2] },
  ],
  binary: [node("bytes"), /is not UTF-8 text\.\nThe tool itself ran/, "parse: bytes"],
  unloadable: [{ handler: "handlers/zz_broken.js" }, /failed to load, so it did not run/, "zz is broken"],
  no_data: [code("fn"), /^The result is not data/, "The handler returned a function"],
  guarded: [{ middleware: ["handlers/zz.js#swallow"], ...reads, text: "x" }, /fault in the server/, "zz.js#swallow"],
  no_rows: [{ as: "csv", ...reads, ...code("five") }, /^The result is not rows/, "as: csv"],
};

async function failingProject() {
  const api = await mockServer(({ url }, response) => {
    const [status, body] = {
      "/refuse": [422, { message: "name is taken" }],
      "/object": [200, { blank: "" }],
      "/list": [200, [{ text: "a".repeat(200) }, { text: "b" }]],
      "/huge": [200, "a".repeat(5000)],
    }[url];
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  const db = await sqliteEngine().create("create table t (a integer)");
  const entries = (table, make) => Object.fromEntries(Object.entries(table).map(([name, row]) => [name, make(row)]));
  return project({
    "manifest/a.yaml": {
      auth: { issuer: api.url, audience: "desk" },
      sources: {
        zz_db: { sql: { url: db.url } },
        zz_none: { sql: { url: "sqlite:zz_none.db" } },
        zz_api: { http: { url: api.url } },
        zz_tls: { http: { url: api.url.replace("http:", "https:"), tls: { ca: "zz.cjs" } } },
      },
      tools: {
        ...entries(INTERNAL_TOOLS, (entry) => ({ ...entry, internal: true })),
        ...entries(FAILURES, ([entry]) => entry),
        upstream: calling("zz_lookup"),
        limited: { rateLimit: "1/h", text: "x" },
        by_id: { ...takes({ id: LONG_ID }), text: "x" },
        sneaky: { ...reads, ...code("post") },
      },
    },
    "data/big.txt": "a".repeat(2048),
    "zz.cjs": 'process.stdout.write(process.argv[2] === "bytes" ? Buffer.from([0xff, 0xfe, 0xfd]) : "");',
    "handlers/zz_broken.js": 'throw new Error("zz is broken"); export default () => 1;',
    "handlers/zz.js": `
      export const never = () => new Promise(() => {});
      export const back = (_, { call }) => call("zz_back");
      export const loop = (_, { call }) => call("loop");
      export const lost = (_, { call }) => call("zz_gone");
      export const sample = (_, { sample }) => sample("zz", { messages: [], maxTokens: 1 });
      export const roots = (_, { roots }) => roots();
      export const huge = () => ({ text: "a".repeat(500) });
      export const five = () => 5;
      export const fn = () => five;
      export const write = (_, { sources }) => sources.zz_db.query("insert into t values (1)");
      export const post = (_, { sources }) => sources.zz_api.fetch("/object", { method: "POST" });
      export const swallow = async (call, next) => void (await next(call));`,
  });
}

/** The text of a failure, whether it comes as a result or as a JSON-RPC error. */
function failureIn({ result, error }) {
  expect(error ?? result.isError).toBeTruthy();
  return error?.message ?? textOf(result);
}

test.each(ERAS)("a client of %s is told the cause, and no internal name", async (era) => {
  const client = await connectForTest(era, await failingProject());
  const fail = (name, input = {}) =>
    client.callTool({ name, arguments: input }).then(
      (result) => failureIn({ result }),
      (error) => error.message,
    );
  await client.callTool({ name: "limited", arguments: {} });
  const cases = [
    ...Object.entries(FAILURES).map(([name, [, told, , input]]) => [name, told, input]),
    ["upstream", /^The API answered 422.*name is taken"\}$/],
    ["limited", /^"limited" allows 1 call in 3600 s\. Retry in \d+ s\.$/],
    ["by_id", /id: got "abc"; expected an integer \(in int64 format\)\.$/, { id: "abc" }],
    ["upsteam", /Did you mean "upstream"/],
  ];
  for (const [name, told, input] of cases) {
    const text = await fail(name, input);
    expect.soft(text, name).toMatch(told);
    expect.soft(text, name).not.toMatch(INTERNAL);
  }
});

test("the log and the author get each name that the caller does not", async () => {
  const root = await failingProject();
  const [served, authors] = await Promise.all([
    Wire.open(MODERN, root),
    Wire.open(MODERN, root, { args: ["--for-author"] }),
  ]);
  for (const [name, [, , internal, input]] of Object.entries(FAILURES)) {
    const from = served.stderr.length;
    await served.call(name, input);
    await vi.waitFor(() => expect(served.stderr.slice(from), name).toContain(internal), 20_000);
    const { result, error } = await authors.request("tools/call", { name, arguments: input });
    expect.soft(failureIn({ result, error }), name).toContain(internal);
  }
  // One line for a failure, which names the tool that was called.
  expect(served.stderr.match(/^toolsheet: tool "no_list" failed: /gm)).toHaveLength(1);
  expect(authors.stderr).not.toContain("pages.items");

  const { status, stderr } = await toolsheet(root, ["call", "rolled_back"]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(FAILURES.rolled_back[2])]);
});

test("--read-only names the request only in the log", async () => {
  const wire = await Wire.open(MODERN, await failingProject(), { args: ["--read-only"] });
  expect(failureIn(await wire.request("tools/call", { name: "sneaky" }))).toBe(
    "This server is read-only, and this call could change something. Use a tool that only reads.",
  );
  await vi.waitFor(() => expect(wire.stderr).toContain('(--read-only), and a POST to "zz_api"'), 20_000);
});

test("a manifest's test can expect the author's words", async () => {
  const tests = { fails: { error: 'The step "zz" failed' } };
  const root = project({
    "manifest/a.yaml": { tools: { t: { steps: { zz: code("no") }, tests } } },
    "handlers/zz.js": 'export function no() { throw new Error("No."); }',
  });
  expect(await toolsheet(root, ["test"])).toMatchObject({ status: 0, stdout: expect.stringContaining("1 passed") });
});
