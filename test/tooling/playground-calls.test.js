// The server's half of the playground, as its page uses it.

import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import Database from "libsql";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { AUTH, pageOf, startDev } from "../support/playground.js";
import { BIN, project, toolsheet, write } from "../support/project.js";

const KEY = "hunter2-hunter2";
const sql = (query, rest) => ({ sql: { source: "db", query, ...rest } });
const input = (properties) => ({ properties });
const readOnly = { annotations: { readOnlyHint: true } };
const mask = { fields: ["email"], unless: ["pii"] };

const TOOLS = {
  add_expense: {
    input: input({ amount: { type: "number" } }),
    ...sql("insert into expenses (amount) values (${input.amount}) returning id", { write: true, one: true }),
  },
  people: { mask, scopes: ["read"], ...sql("select name, email from people where org = ${user.org}") },
  notify: {
    input: input({ note: { type: "string" } }),
    confirm: "Notify?",
    http: { source: "api", post: "/notes", body: { note: "${input.note}", key: "${env.KEY}" } },
  },
  broken: { mask, http: { source: "api", get: "/broken" } },
  both: { steps: { rows: sql("select 1 as one"), inner: { call: { tool: "inner" } } } },
  inner: { internal: true, command: { run: ["node", "-p", "6 * 7"], readOnly: true } },
  many: { ...readOnly, handler: "code.js#many" },
  ticket: { ...readOnly, handler: "code.js#ticket" },
  random: { ...readOnly, handler: "code.js#random" },
  mail: { handler: "code.js#mail" },
  wipe: {
    ...sql("delete from people", { write: true }),
    tests: { wipes: { expect: { changes: 2 } }, "is wrong": { expect: { changes: 9 } } },
  },
  post: { http: { source: "api", post: "/post" }, tests: { posts: {} } },
};

const CODE = `import { appendFileSync } from "node:fs";
export async function many(_, { sources }) {
  for (let count = 0; count < 103; count++) await sources.db.query("select 1");
  return "done";
}
export const ticket = () => ({ id: Math.random(), lines: [{ at: Math.random(), sku: "a" }], total: 3 });
export const random = () => Math.random();
export function mail() {
  appendFileSync(new URL("outbox.log", import.meta.url), "x");
  return "sent";
}`;

let root, page, api, db;
let requests = 0;
afterAll(() => api.close());
beforeAll(async () => {
  api = createServer(({ url }, response) => {
    response.writeHead(url === "/broken" ? 400 : 200, {
      "content-type": "application/json",
      "set-cookie": "id=c00kie",
    });
    response.end(JSON.stringify(url === "/broken" ? "no such a@x.test" : { id: ++requests, echo: KEY }));
  });
  await once(api.listen(0, "127.0.0.1"), "listening");
  const sources = {
    db: { sql: { url: "sqlite:shop.db" } },
    api: { http: { url: `http://127.0.0.1:${api.address().port}`, headers: { Authorization: "Bearer ${env.KEY}" } } },
  };
  root = project({
    ".env": `KEY=${KEY}`,
    "code.js": CODE,
    "manifest/a.yaml": { auth: AUTH, env: { KEY: { secret: true } }, sources, tools: TOOLS, skills: "skills" },
    "skills/a/SKILL.md": "---\nname: a\ndescription: A skill.\n---\n",
  });
  db = new Database(join(root, "shop.db"));
  db.exec(`create table expenses (id integer primary key, amount real);
    create table people (name text, email text, org text);
    insert into people values ('A', 'a@x.test', '9007199254740993'), ('B', 'b@x.test', '9007199254740992')`);
  page = pageOf(await startDev(root));
  await vi.waitFor(async () => expect((await page.get("state")).revision).toBe(1), { timeout: 60_000 });
  const { failed, problems } = await page.get("state");
  expect(failed, problems.join()).toBe(false);
});

const count = (table) => db.prepare(`select count(*) as count from ${table}`).get().count;
const testsOf = (name) =>
  Object.values(parse(readFileSync(join(root, "manifest/a.yaml"), "utf8")).tools[name].tests ?? {});
const save = (call) => page.reloading(() => page.save(call));
const as = (scope) => ({ user: { org: "9007199254740993", scope } });

test("a call's requests are told of, with those of its steps and of the tools that it calls", async () => {
  const { exchanges } = await page.call("both");
  expect(exchanges.map(({ what, sent, end }) => [what, JSON.parse(sent), JSON.parse(end.got)])).toEqual([
    ['a query of "db"', { sql: "select 1 as one" }, { rows: [{ one: 1 }] }],
    ["a run of node", { args: ["-p", "6 * 7"] }, { stdout: "42\n" }],
  ]);
  for (const { end } of exchanges) expect(end.milliseconds).toBeGreaterThan(0);
  const many = await page.call("many");
  expect([many.exchanges.length, many.all.at(-2)]).toEqual([100, { type: "more", count: 3 }]);
});

test("a user's claims pick the rows, and their scopes lift a mask, in the requests too", async () => {
  expect((await page.call("people")).text).toContain("${user.org}");
  expect((await page.call("people", {}, as(""))).text).toBe("This needs the scopes: read.");
  for (const [scope, email] of [
    ["read", "[masked]"],
    ["read pii", "a@x.test"],
  ]) {
    const { text, exchanges } = await page.call("people", {}, as(scope));
    expect([JSON.parse(text).rows, JSON.parse(exchanges[0].end.got).rows]).toEqual([
      [{ name: "A", email }],
      [{ name: "A", email }],
    ]);
  }
  const long = '{"kind":"tool","name":"people","input":{},"answers":{},"user":{"org":9007199254740993,"scope":"read"}}';
  expect((await page.lines("call", long)).at(-1).result.content[0].text).toContain('"A"');
  const { all, exchanges } = await page.call("broken");
  expect(exchanges[0].end.failed).toBe(true);
  expect(JSON.stringify(all)).not.toContain("a@x.test");
});

test("a write is saved with its reply and is not sent again, and no secret is shown or kept", async () => {
  const given = { note: `key ${KEY}` };
  const asked = await page.call("notify", given);
  const answers = { [Object.keys(asked.ending.questions)[0]]: { action: "accept", content: {} } };
  const call = await page.call("notify", given, { id: asked.id, state: asked.ending.state, answers });
  expect(JSON.parse(call.exchanges[0].sent)).toMatchObject({
    method: "POST",
    body: { note: "key [redacted]", key: "[redacted]" },
  });
  const before = requests;
  expect(await save(call)).toMatch(/^Saved in .* It passes\.$/);
  expect(requests).toBe(before);
  expect(testsOf("notify")).toMatchObject([{ confirm: true, replies: { api: { body: { echo: "[redacted]" } } } }]);

  const history = await page.get("history?kind=tool&name=notify");
  expect(history).toMatchObject([{ input: '{"note":"key [redacted]"}', isRedacted: true, status: "OK" }]);
  const kept = [call.all, history, await page.get(`past?id=${call.id}`), testsOf("notify")];
  expect(JSON.stringify(kept)).not.toMatch(/hunter2|c00kie/);
});

test("an insert that gives an id passes at once as a test, which adds no row", async () => {
  expect(await save(await page.call("add_expense", { amount: 12.5 }))).toMatch(/It passes\.$/);
  expect(testsOf("add_expense")).toEqual([
    { input: { amount: 12.5 }, replies: { db: { rows: [{ id: 1 }] } }, equals: { id: 1 } },
  ]);
  expect((await toolsheet(root, ["test", "add_expense"])).stdout).toContain("1 passed, 0 failed");
  expect(count("expenses")).toBe(1);
});

test("a saved test has its user, and no masked field even if they could see it", async () => {
  expect(await save(await page.call("people", {}, as("read pii")))).toMatch(/It passes\.$/);
  expect(testsOf("people")).toMatchObject([
    { ...as("read pii"), equals: { rows: [{ name: "A", email: "[masked]" }] } },
  ]);
  expect(JSON.stringify(testsOf("people"))).not.toContain("a@x.test");
});

test("a saved test leaves out what changes by itself, and is refused if that is all", async () => {
  expect(await page.save(await page.call("random"))).toMatch(/^Not saved.*fails on its recorded replies/);
  const [first, second] = [await page.call("ticket"), await page.call("ticket")];
  expect(await save(first)).toContain("without what a second run changed: id, lines[0].at.");
  expect(testsOf("ticket")).toEqual([{ expect: { lines: [{ sku: "a" }], total: 3 } }]);
  // After a reload, a difference may be the author's own change.
  expect(await page.save(second)).toContain("The project has changed, so make the call again");
});

test("saving does not run a handler that may write", async () => {
  expect(await save(await page.call("mail"))).toContain("It was not run");
  expect(readFileSync(join(root, "outbox.log"), "utf8")).toBe("x");
});

test("a call that no test could repeat is not saved", async () => {
  const before = readFileSync(join(root, "manifest/a.yaml"), "utf8");
  for (const given of [[1], null, "text"])
    expect(await page.save(await page.call("add_expense", given))).toContain("input must be an object");
  expect(await page.save(await page.call("people", {}, as("")))).toContain("lent its entry's scopes");
  const [long] = await page.lines(
    "call",
    '{"kind":"tool","name":"mail","input":{"n":1234567890123456789},"answers":{}}',
  );
  expect([long.input, await page.save(long)]).toEqual([
    '{"n":1234567890123456789}',
    expect.stringContaining("so long an integer"),
  ]);
  expect(readFileSync(join(root, "manifest/a.yaml"), "utf8")).toBe(before);
  const skill = await page.lines(
    "call",
    JSON.stringify({ kind: "resource", name: "skill://a/SKILL.md", input: {}, answers: {} }),
  );
  expect(skill.at(-1)).toMatchObject({ type: "result", isTestable: false });
});

test("a client's long integer is refused as the page's is, unless a number holds its digits", async () => {
  const call = (digits, id) =>
    `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"echo","arguments":{"of":[{"n":${digits}}]}}}`;
  const clientInfo = { name: "test", version: "1" };
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
  const lines = [
    JSON.stringify({ jsonrpc: "2.0", id: 9, method: "initialize", params }),
    ...["9007199254740993", "1000000000000000000"].map(call),
  ];
  const echo = project({
    "manifest/a.yaml": { tools: { echo: { input: { ...input({ of: {} }), required: ["of"] }, text: "${input.of}" } } },
  });
  const { stdout } = spawnSync(process.execPath, [BIN, "serve", "--root", echo], {
    input: `${lines.join("\n")}\n`,
    encoding: "utf8",
  });
  const answers = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect([0, 1].map((id) => answers.find((answer) => answer.id === id).result.content[0].text)).toEqual([
    expect.stringContaining("of[0].n: got 9007199254740993; an integer beyond"),
    '[{"n":1000000000000000000}]',
  ]);
});

test("tests that the page runs harm nothing", async () => {
  const before = requests;
  const problems = async (query) => (await page.lines(`run?kind=tool&${query}`)).map((report) => report.problems);
  const wrong = ["changes: expected 9, got 2"];
  expect(
    await Promise.all([problems("name=wipe"), problems("name=wipe&test=is+wrong"), problems("name=post")]),
  ).toEqual([[[], wrong], [wrong], [[expect.stringContaining("so it was not sent")]]]);
  expect([count("people"), requests]).toEqual([2, before]);
  expect(await page.lines("run?kind=tool&name=wipe&test=gone")).toEqual(["The manifest no longer has this test."]);
});

test("the history keeps the last 50 calls, through a reload", async () => {
  const first = await page.call("random");
  for (let amount = 0; amount < 50; amount++) await page.call("random", { amount });
  await page.reloading(() => write(root, { "manifest/b.yaml": "tools: {}" }));
  const history = await page.get("history?kind=tool&name=random");
  expect([history.length, history[0].input]).toEqual([50, '{"amount":49}']);
  expect(await page.save(first)).toContain("Only the last 50 calls are kept");
});
