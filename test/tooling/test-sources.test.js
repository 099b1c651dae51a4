import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { needs } from "../support/needs.js";
import { postgresDatabase } from "../support/postgres.js";
import { diagnosticsOf, project, toolsheet } from "../support/project.js";
import { findProgram } from "../support/servers.js";

/** A test whose name opens with "bad" must fail, and any other must pass. */
async function run(root, count) {
  const { stdout, stderr } = await toolsheet(root, ["test", "--json"]);
  expect(stdout, stderr).not.toBe("");
  const { results } = JSON.parse(stdout);
  expect(results.filter(({ name, problems }) => name.startsWith("bad") === (problems.length === 0))).toEqual([]);
  expect(results).toHaveLength(count);
  return Object.fromEntries(results.map(({ name, problems }) => [name, problems.join("\n")]));
}

const SOURCES = `
sources:
  db: { sql: { url: "sqlite:absent.db" } }
  crm: { http: { url: "https://crm.invalid" } }
  mail: { mcp: { url: "https://mail.invalid/mcp" } }`;
const ASK = `ctx.elicit("meal", { message: "Meal?", schema: { properties: { dish: { type: "string" } } } })`;

test("replies stand in for each kind of source, through nested calls and rounds of questions", async () => {
  const root = project({
    "manifest/sources.yaml": SOURCES,
    "manifest/a.yaml": `
tools:
  all:
    handler: h.js#all
    tests:
      answers each in turn:
        replies: &replies
          db: [{ rows: [{ n: 1 }] }, { rows: [{ n: 2 }] }, { changes: 3 }]
          crm: [{ status: 503, headers: { retry-after: 0 } }, { body: { plan: pro } }]
          mail: { body: queued }
        answers: &answers { notify/meal: { dish: soup } }
        confirm: true
        sent: { sql: "update t\\n  set a = $1", params: [soup] }
        equals: [1, pro, 2, 3, queued]
      sees a tool: { replies: *replies, answers: *answers, confirm: true, sent: { tool: send, arguments: { to: ada } } }
      sees a request: { replies: *replies, answers: *answers, confirm: true, sent: { source: crm, path: /plan } }
      bad params: { replies: *replies, answers: *answers, confirm: true, sent: { params: [fish] } }
      bad source: { replies: *replies, answers: *answers, confirm: true, sent: { source: mail, path: /plan } }
      bad answers: { replies: *replies, confirm: true }
      bad confirm: { replies: *replies, answers: *answers }
      fails with its query: { replies: { db: { error: locked } }, error: locked }
  notify:
    internal: true
    confirm: Send?
    handler: h.js#notify
    tests:
      bad nothing sent: { confirm: true, answers: { meal: { dish: a } }, sent: { sql: select 1 } }
  twice:
    confirm: Start?
    steps:
      mail: { call: { tool: notify } }
      again: { handler: h.js#twice }
    tests:
      scopes keys:
        confirm: true
        answers: { mail/notify/meal: { dish: a }, again/notify/meal: { dish: b }, again/notify#2/meal: { dish: c } }
        equals: { mail: a, again: [b, c] }
      declines one: { confirm: true, answers: { mail/notify/toolsheet-confirm: decline }, error: 'declined "Send?"' }
`,
    "h.js": `export const notify = async (_, ctx) => (await ${ASK}).content.dish;
export const twice = async (_, { call }) => [await call("notify"), await call("notify")];
export async function all(_, { call, sources: { db, crm, mail } }) {
  const read = async () => (await db.query("select n from t")).rows[0].n;
  const before = [await read(), (await (await crm.fetch("/plan")).json()).plan];
  const dish = await call("notify");
  const n = await read();
  const { changes } = await db.transaction((tx) => tx.query\`update t set a = \${dish}\`);
  return [...before, n, changes, (await mail.callTool("send", { to: "ada" })).content[0].text];
}`,
  });
  expect(await run(root, 11)).toMatchObject({
    "bad params": 'sent.params[0]: expected "fish", got "soup"',
    "bad answers": expect.stringContaining('add `answers: { "notify/meal": … }` to the test'),
    "bad confirm": expect.stringContaining("add `confirm: true` to the test"),
    "bad nothing sent": expect.stringContaining("nothing of that kind was sent"),
  });
});

test("a reply that nothing would read is a bad test", async () => {
  const tests = {
    a: { replies: { db: { status: 200 }, crm: [{}, { rows: [] }], mail: { stdout: "a" } } },
    b: { replies: { db: { error: "x", rows: [] }, crm: [] }, reply: { error: "x" } },
  };
  const root = project({
    "manifest/sources.yaml": SOURCES,
    "manifest/a.yaml": { tools: { t: { http: { source: "crm", get: "/" }, tests } } },
  });
  expect((await diagnosticsOf(root)).map(({ code, message }) => `${code}: ${message}`)).toEqual([
    'bad-test: "status" does not apply to the sql source "db"',
    'bad-test: "rows" does not apply to the http source "crm"',
    'bad-test: "stdout" does not apply to the mcp source "mail"',
    'bad-test: a reply with an error has no "rows"',
    'bad-test: "crm" has no reply',
    'bad-test: "error" does not apply to an API or a program',
  ]);
});

const SLOW_QUERY = "with recursive c(n) as (select 1 union all select n + 1 from c) select count(*) from c";

/** Each test that writes is followed by one that counts. */
function writing(url, testRollback) {
  const sql = (query, rest) => ({ sql: { source: "db", query, ...rest } });
  const add = sql("insert into t values (1)", { write: true });
  const count = { ...sql("select cast(count(*) as integer) as n from t", { one: true }), select: "n" };
  const seen = { tests: { "sees its own": { expect: { count: 1 } } } };
  const writers = {
    plain: { steps: { add, count }, ...seen },
    joined: { transaction: "db", steps: { add, count }, ...seen },
    failing: { steps: { add, again: add }, tests: { fails: { error: "again" } } },
    undone: { handler: "h.js#undone", tests: { "rolls back its own transaction alone": { equals: 1 } } },
    asking: {
      steps: { add, ask: { handler: "h.js#ask" }, count },
      tests: { asks: { answers: { "ask/meal": { dish: "a" } }, expect: { count: 1 } } },
    },
    waiting: {
      timeout: "1s",
      steps: { add, wait: { handler: "h.js#wait" } },
      tests: { waits: { error: "timed out" } },
    },
    slow: { timeout: "1s", steps: { add, slow: sql(SLOW_QUERY) }, tests: { "is stopped": { error: "timed out" } } },
    last: { steps: { add, count }, ...seen },
  };
  const tools = Object.entries(writers).flatMap(([name, tool]) => [
    [name, tool],
    [`after_${name}`, { ...count, tests: { "sees none": { equals: 0 } } }],
  ]);
  return {
    "manifest/a.yaml": {
      server: { testRollback },
      sources: { db: { sql: { url } } },
      tools: testRollback !== false ? Object.fromEntries(tools) : { plain: writers.plain },
    },
    "h.js": `export const ask = (_, ctx) => ${ASK};
export const wait = () => new Promise(() => {});
export async function undone(_, { sources: { db } }) {
  await db.transaction((tx) => tx.query("insert into t values (1)"));
  await db.transaction(async (tx) => { await tx.query("insert into t values (2)"); throw new Error("no"); }).catch(() => {});
  return (await db.query("select n from t")).rows.length;
}`,
  };
}

async function expectRollback(url, rows) {
  await run(project(writing(url)), 16);
  expect(await rows()).toEqual([]);
  await run(project(writing(url, false)), 1);
  expect(await rows()).toEqual([{ n: 1 }]);
}

test("each test's writes in SQLite are undone, unless testRollback is false", async () => {
  const file = join(project(), "a.db");
  const database = new Database(file);
  database.exec("create table t (n integer primary key)");
  await expectRollback(`sqlite:${file}`, () => database.prepare("select n from t").all());
});

needs(findProgram("postgres"), "PostgreSQL")("the same holds in PostgreSQL", async () => {
  const postgres = await postgresDatabase();
  onTestFinished(postgres.drop);
  await postgres.query("create table t (n integer primary key)");
  await expectRollback(postgres.url, () => postgres.query("select n from t"));
});

test("a handler's reply stands in for the programs and requests of the tools that it calls", async () => {
  const root = project({
    "manifest/a.yaml": `
tools:
  program: { internal: true, command: { run: [no-such-program, log] } }
  request: { internal: true, http: { get: "https://api.invalid/a" } }
  both:
    handler: h.mjs
    tests:
      answers each in turn:
        reply: [{ stdout: abc }, { body: { n: 1 } }]
        sent: { args: [log] }
        equals: { out: abc, body: { n: 1 } }
      fails with the program: { reply: { exitCode: 2, stderr: broken }, error: "code 2: broken" }`,
    "h.mjs": 'export default async (_, { call }) => ({ out: await call("program"), body: await call("request") });',
  });
  await run(root, 2);
});

test("a test that fails names the replies that nothing asked for", async () => {
  const root = project({
    "manifest/sources.yaml": SOURCES,
    "manifest/a.yaml": `
tools:
  own:
    handler: h.mjs
    tests:
      guarded: { reply: { body: canned }, replies: { db: {} }, equals: own }
      bad unused: { reply: { body: canned }, replies: { db: {}, mail: {} }, equals: canned }
  used:
    http: { source: crm, get: / }
    tests:
      bad value: { reply: { body: { n: 1 } }, equals: { n: 2 } }`,
    "h.mjs": 'export default async (_, { sources }) => (await sources.db.query("select 1")) && "own";',
  });
  const problems = await run(root, 3);
  expect(problems["bad unused"].match(/^\S+(?=: nothing asked for it. .*through `ctx`)/gm)).toEqual([
    "reply",
    "replies.mail",
  ]);
  expect(problems["bad value"]).not.toContain("nothing asked");
});
