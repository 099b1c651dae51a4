import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { ToolError } from "../../src/api/errors.js";
import { accepting, authorsAppOf, callerWith, faultsOf, QUESTION, said } from "../support/app.js";
import { connectForTest, ERAS, LEGACY, officialClient, textOf } from "../support/clients.js";
import { engines } from "../support/databases.js";
import { project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const TABLES = `create table orders (id integer primary key, state text, total integer);
  create table ledger (id integer, amount integer check (amount < 100));
  insert into orders values (1, 'paid', 30), (2, 'paid', 500), (3, 'open', 5)`;
const write = (query, more) => ({ sql: { source: "db", write: true, query, ...more } });
const read = (query, more) => ({ sql: { source: "db", query, ...more } });
const input = { required: ["id"], properties: { id: { type: "integer" } } };
const notify = { internal: true, input: { properties: { text: { type: "string" } } }, handler: "notify.ts" };
const MARK = "update orders set state = 'refunded' where id = ${input.id} and state = 'paid' returning total";
const ADD = "update orders set total = total + 1 where id = 1 returning total";
// MariaDB has no `update … returning`, so it makes the same changes with statements that have.
const MARIADB = {
  mark: "replace into orders select id, 'refunded', total from orders where id = ${input.id} and state = 'paid' returning total",
  add: "insert into orders (id) values (1) on duplicate key update total = total + 1 returning total",
};
const refundBy = (mark = MARK) => ({
  input,
  transaction: "db",
  steps: {
    order: write(mark, { one: "No paid order ${input.id}." }),
    entry: write("insert into ledger values (${input.id}, ${steps.order.total})"),
    mail: { call: { tool: "notify", arguments: { text: "Refunded ${steps.order.total}." } } },
  },
  select: "{ refunded: order.total }",
});
const UNTOUCHED = { refunded: [], ledger: [] };
const REFUNDED = { refunded: [{ id: 1 }], ledger: [{ id: 1, amount: 30 }] };
const refuse = () => {
  throw new ToolError("No mail today.");
};
const ENGINES = engines();

describe.each(ENGINES)("$name", ({ name, test, create, lacksSavepoints }) => {
  const { mark, add = ADD } = name === "MariaDB" ? MARIADB : {};
  const refund = refundBy(mark);
  async function desk(tools, handlers, more) {
    const db = await create(TABLES);
    const app = await authorsAppOf({ sources: { db: { sql: { url: db.url } } }, tools, ...more }, handlers);
    const tables = async () => ({
      refunded: await db.query("select id from orders where state = 'refunded'"),
      ledger: await db.query("select * from ledger"),
    });
    return { ...app, db, tables, text: async (...args) => said(await app.call(...args)) };
  }

  test("a refund changes both tables, and its steps see those before them", async () => {
    const sent = vi.fn(() => "sent");
    const { text, tables } = await desk({ refund, notify }, { notify: sent });
    expect(await text("refund", { id: 1 })).toBe('{"refunded":30}');
    expect([await tables(), sent.mock.calls[0][0]]).toEqual([REFUNDED, { text: "Refunded 30." }]);
  });

  test("a failure of any step leaves both tables untouched, and names the step", async () => {
    const { text, tables } = await desk({ refund, notify }, { notify: refuse });
    const rolledBack = 'failed. All changes to "db" were rolled back.';
    expect(await text("refund", { id: 1 })).toBe(`error: No mail today.\nThe step "mail" ${rolledBack}`);
    expect(await text("refund", { id: 2 })).toMatch(
      new RegExp(`(constraint|CONSTRAINT).*\nThe step "entry" ${rolledBack}$`),
    );
    expect(await text("refund", { id: 3 })).toBe(`error: No paid order 3.\nThe step "order" ${rolledBack}`);
    expect(await tables()).toEqual(UNTOUCHED);
  });

  test("without a transaction, the failure says which changes stay, even under maskErrors", async () => {
    const tools = { refund: { ...refund, transaction: undefined }, notify };
    const { text, tables } = await desk(
      tools,
      { notify: () => JSON.parse("secret") },
      { server: { maskErrors: true } },
    );
    expect(await text("refund", { id: 1 })).toBe(
      `error: The tool "refund" failed. The cause is in the server's log.
The step "mail" failed. If the steps "order", "entry" changed anything, it stays changed.`,
    );
    expect(await tables()).toEqual(REFUNDED);
  });

  test("a timeout rolls back, names its step, and starts no later one", async () => {
    const [later, slow] = [vi.fn(), {}];
    const waiting = new Promise((resolve) => Object.assign(slow, { resolve }));
    const steps = { ...refund.steps, mail: { handler: "slow.ts" }, later: { handler: "later.ts" } };
    const started = vi.fn(() => waiting);
    const { call, app, tables, db } = await desk({ refund: { ...refund, steps } }, { slow: started, later });
    const answer = call("refund", { id: 1 });
    await expect.poll(() => started.mock.calls.length).toBe(1);
    app.interrupt(new ToolError("Timed out."));
    expect(said(await answer)).toBe(
      'error: Timed out.\nThe step "mail" failed. It may have run, so check what it changed. All changes to "db" were rolled back.',
    );
    slow.resolve();
    await db.run("update orders set total = 30 where id = 1");
    expect([await tables(), later.mock.calls]).toEqual([UNTOUCHED, []]);
  });

  test("a question rolls back, holds no lock, and repeats nothing but what was rolled back", async () => {
    const [early, sent] = [vi.fn(() => ({ n: 1 })), vi.fn()];
    const steps = { early: { handler: "early.ts" }, ...refund.steps };
    const tools = { refund: { ...refund, steps, confirm: "Refund?" }, notify: { ...notify, confirm: "${input.text}" } };
    tools.notify.input = { ...notify.input, required: ["text"] };
    const { call, tables, db } = await desk(tools, { early, notify: sent });
    const asked = [];
    const text = await accepting(call, "refund", { id: 1 }, async (key, { params }) => {
      await db.run("update orders set total = 30 where id = 1");
      asked.push([key, params.message, await tables()]);
    });
    expect(asked).toEqual([
      ["toolsheet-confirm", "Refund?", UNTOUCHED],
      ["mail/notify/toolsheet-confirm", "Refunded 30.", UNTOUCHED],
    ]);
    expect([text, await tables(), early.mock.calls.length, sent.mock.calls.length]).toEqual([
      '{"refunded":30}',
      REFUNDED,
      1,
      1,
    ]);
  });

  test("without a transaction, a question repeats no write", async () => {
    const tools = { refund: { ...refund, transaction: undefined }, notify: { ...notify, confirm: "Send?" } };
    const { call, tables } = await desk(tools, { notify: () => {} });
    expect([await accepting(call, "refund", { id: 1 }), await tables()]).toEqual(['{"refunded":30}', REFUNDED]);
  });

  test("nested calls and handler steps join the transaction, and see its changes", async () => {
    const tools = {
      book: { ...write("insert into ledger values (1, 30)"), internal: true },
      all: {
        transaction: "db",
        steps: {
          order: write("update orders set state = 'refunded' where id = 1"),
          entry: { call: { tool: "book" } },
          seen: { handler: "seen.ts" },
          last: { handler: "last.ts" },
        },
        select: "seen",
      },
    };
    const seen = async (_, { sources: { db } }) => {
      if (!lacksSavepoints)
        await db.transaction((tx) => tx.query`insert into ledger values (9, 9)`.then(refuse)).catch(() => {});
      await db.transaction((tx) => tx.query`update orders set total = 30 where id = 1`);
      return (await db.query`select id from ledger`).rows;
    };
    const last = vi.fn().mockImplementationOnce(refuse);
    const { text, tables } = await desk(tools, { seen, last });
    expect([await text("all"), await tables()]).toEqual([expect.stringContaining("No mail"), UNTOUCHED]);
    expect([await text("all"), await tables()]).toEqual(['[{"id":1}]', REFUNDED]);
  });

  test("a nested call that wrote in the transaction runs again after a question, but its request does not", async () => {
    const api = await mockServer((_, response) => response.end());
    const both = async (_, { sources: { db, crm } }) => {
      await crm.fetch("/mail", { method: "POST" });
      await db.transaction((tx) => tx.query`insert into ledger values (1, 30)`);
    };
    const steps = { both: { call: { tool: "both" } }, ask: { handler: "ask.ts" } };
    const db = await create(TABLES);
    const { call } = await authorsAppOf(
      {
        sources: { db: { sql: { url: db.url } }, crm: { http: { url: api.url } } },
        tools: { both: { handler: "both.ts" }, all: { transaction: "db", steps } },
      },
      { both, ask: async (_, { elicit }) => (await elicit("go", QUESTION)).action },
    );
    expect(await accepting(call, "all")).toBe('{"both":null,"ask":"accept"}');
    expect([await db.query("select * from ledger"), api.requests.length]).toEqual([REFUNDED.ledger, 1]);
  });

  test("a step without write is read-only inside a transaction, and the next can still write", async () => {
    const tools = {
      sneaky: { transaction: "db", steps: { a: read("delete from orders") } },
      mixed: {
        transaction: "db",
        steps: { a: read("select 1 as n", { one: true }), b: write("insert into ledger values (${steps.a.n}, 30)") },
      },
    };
    const { text, db } = await desk(tools);
    expect(await text("sneaky")).toMatch(/read-?only/);
    expect(await text("mixed")).toBe('{"a":{"n":1},"b":{"rows":[],"truncated":false,"changes":1}}');
    expect((await db.query("select id from orders")).length).toBe(3);
  });

  test("one gives the row, and undoes a write of any other count", async () => {
    const tools = {
      get: { input, ...read("select state from orders where id <= ${input.id}", { one: true }) },
      set: { input, ...write("update orders set state = 'refunded' where id <= ${input.id}", { one: "No order." }) },
    };
    const resources = {
      order: { uri: "order://{id}", input, ...read("select id from orders where id = ${input.id}", { one: true }) },
    };
    const { text, tables, app } = await desk(tools, {}, { resources });
    expect([await text("get", { id: 1 }), await text("get", { id: 0 }), await text("get", { id: 3 })]).toEqual([
      '{"state":"paid"}',
      "error: The statement matched no row.",
      "error: The statement matched more than one row.",
    ]);
    expect([await text("set", { id: 0 }), await text("set", { id: 2 }), await tables()]).toEqual([
      "error: No order.",
      "error: No order. The statement matched more than one row, so it changed nothing.",
      UNTOUCHED,
    ]);
    expect(await text("set", { id: 1 })).toBe('{"changes":1}');
    expect((await app.request("resources/read", { uri: "order://9" }, {})).failure).toBe("not-found");
  });

  test("a step's rows are never a part that looks whole", async () => {
    const steps = { all: read("select * from orders", { maxRows: 2 }) };
    const { text } = await desk({ flagged: { steps }, t: { steps, select: "all.rows" } });
    expect(JSON.parse(await text("flagged")).all.truncated).toBe(true);
    expect(await text("t")).toContain("more than the 2 rows that can be read (sql.maxRows). Ask");
  });

  test("many transactions at once neither lose an update nor wait on each other for ever", async () => {
    const steps = {
      add: write(add, { one: true }),
      log: { call: { tool: "log", arguments: { id: "${steps.add.total}" } } },
    };
    const { text, db } = await desk({
      t: { transaction: "db", steps },
      log: { input, ...write("insert into ledger values (${input.id}, 0)") },
    });
    const answers = await Promise.all(Array.from({ length: 24 }, () => text("t")));
    expect(answers.filter((answer) => answer.startsWith("error"))).toEqual([]);
    expect((await db.query("select distinct id from ledger order by id")).map(({ id }) => id)).toEqual(
      Array.from({ length: 24 }, (_, n) => 31 + n),
    );
  });
});

test.each(ERAS)("the official client answers a later step's question, in %s", async (era) => {
  const db = await ENGINES[0].create(TABLES);
  const root = project({
    "manifest/a.yaml": {
      sources: { db: { sql: { url: db.url } } },
      tools: { refund: refundBy(), notify: { ...notify, confirm: "Send?" } },
    },
    "notify.ts": "export default () => {};",
  });
  const client = officialClient(era, { capabilities: { elicitation: {} } });
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const answer = vi.fn(() => ({ action: "accept", content: {} }));
  client.setRequestHandler(era === LEGACY ? ElicitRequestSchema : "elicitation/create", answer);
  await connectForTest(era, root, { client });
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["refund"]);
  expect(textOf(await client.callTool({ name: "refund", arguments: { id: 1 } }))).toBe('{"refunded":30}');
  expect([answer.mock.calls.length, await db.query("select * from ledger")]).toEqual([1, REFUNDED.ledger]);
});

describe("values", () => {
  const first = { handler: "first.ts" };
  const run = async (value, steps, more, requester) => {
    const handlers = { first: () => value, echo: (_, { steps }) => steps, name: (_, { steps }) => [steps.first.name] };
    const { call } = await authorsAppOf({ tools: { t: { steps: { first, ...steps }, ...more } } }, handlers);
    return said(await call("t", {}, requester));
  };

  test("each step has its own select, and a handler gets those before it", async () => {
    const steps = { picked: { handler: "echo.ts", select: "first.a" }, text: { text: "a is ${steps.picked}" } };
    expect(await run({ a: 2 }, steps)).toBe('{"first":{"a":2},"picked":2,"text":"a is 2"}');
  });

  test("an absent member fails the call by name", async () => {
    expect(await run({ a: 1, b: 2 }, { next: { text: "${steps.first.c.d}" } })).toContain(
      'error: ${steps.first.c.d} has no value. steps.first has: a, b.\nThe step "next" failed.',
    );
  });

  test("an item is named by its index, in brackets or after a dot, and a missing row's fix is `one`", async () => {
    const value = { rows: [{ a: 1, "b[0]": 2 }], truncated: false };
    const text = '${steps.first.rows[0].a} ${steps.first.rows.0.a} ${steps.first["rows"][0]["b[0]"]}';
    expect(await run(value, { next: { text } }, { select: "next" })).toBe("1 1 2");
    expect(await run(value, { next: { text: "${steps.first.a}" } })).toContain("give its `sql` `one: true`");
  });

  test("a handler's result that reports an error is a failure, and not a step that ran", async () => {
    expect(await run({ isError: true, content: [{ type: "text", text: "No." }] })).toBe(
      'error: No.\nThe step "first" failed.',
    );
  });

  test("a step's select cannot test or compute with a masked value, but can pass it on", async () => {
    const [value, mask] = [{ rows: [{ id: 1, email: "a@b" }] }, { fields: ["email"], unless: ["pii"] }];
    const selecting = (select, requester) => run(value, { first: { ...first, select } }, { mask }, requester);
    const computing = [
      "rows[?!contains(email, '@')].id",
      "rows[?email == 'a@b']",
      "rows[?email]",
      "rows[0].email[0:4]",
    ];
    for (const select of [
      ...computing,
      "length(rows[0].email)",
      "rows[0].email | length(@)",
      "sort_by(rows, &email)",
    ]) {
      expect(await selecting(select), select).toMatch(/^error: "email" is masked for this caller/);
      expect(await selecting(select, callerWith("pii")), select).toMatch(/^\{"first":/);
    }
    expect(await selecting("rows[?id > `0`].{ id: id, to: email }")).toBe('{"first":[{"id":1,"to":"[masked]"}]}');
    expect(await selecting("sort_by(rows[].{ id: id, to: email }, &id)")).toContain('"to":"[masked]"');
    const tools = {
      inner: { ...first, mask },
      t: { steps: { a: { call: { tool: "inner" }, select: computing[0] } } },
    };
    const { call } = await authorsAppOf({ tools }, { first: () => value });
    expect(said(await call("t"))).toMatch(/^error: "email" is masked for this caller/);
  });

  test("an inherited mask covers a step's file if that is JSON, and the entry's own mask refuses any other", async () => {
    const mask = { fields: ["email"] };
    const tools = {
      renamed: { steps: { a: { file: "u.json", select: "{ to: email }" } } },
      used: { steps: { a: { file: "u.json" }, b: { text: "${steps.a.email}" } } },
      lines: { steps: { a: { file: "u.jsonl" }, b: { text: "Log: ${steps.a}" } } },
      prose: { steps: { a: { file: "u.txt" } } },
      own: { steps: { a: { file: "u.txt" } }, mask },
    };
    const files = {
      "manifest/a.yaml": { server: { mask }, tools },
      "u.json": '{"email":"a@b"}',
      "u.txt": "Hello",
      "u.jsonl": '{"email":"a@b"}\n{"id":1}',
    };
    const client = await connectForTest(LEGACY, project(files));
    const texts = await Promise.all(Object.keys(tools).map(async (name) => textOf(await client.callTool({ name }))));
    expect(texts).toEqual([
      '{"a":{"to":"[masked]"}}',
      expect.stringContaining("is masked for this caller"),
      expect.stringContaining("is masked for this caller"),
      '{"a":"Hello"}',
      expect.stringContaining("not JSON"),
    ]);
  });

  test("a step's value is as untrusted as an input", async () => {
    const api = await mockServer((_, response) => response.end());
    expect(await run("../x", { next: { file: "manifest/${steps.first}" } })).toContain("leads outside the folder");
    expect(await run("--version", { next: { command: { run: ["node", "a.js", "${steps.first}"] } } })).toContain(
      "steps.first",
    );
    expect(await run("${env.HOME}", { next: { text: "${steps.first}" } })).toContain('"next":"${env.HOME}"');
    await run("a/../b?c", { next: { http: { get: `${api.url}/x/\${steps.first}` } } });
    expect(api.requests[0].url).toBe("/x/a%2F..%2Fb%3Fc");
  });

  test("a step cannot use a masked value, whatever it was renamed to", async () => {
    const [value, mask] = [{ name: "Ada", email: "a@b" }, { mask: { fields: ["email"], unless: ["pii"] } }];
    const refused = /^error: .*is masked for this caller, so it can be returned, but not stored/;
    expect(await run(value, { next: { text: "${steps.first.email}" } }, mask)).toMatch(refused);
    expect(await run(value, { next: { text: "${steps.first}" } }, mask)).toMatch(refused);
    expect(
      await run(value, { first: { ...first, select: "{to: email}" }, next: { text: "${steps.first.to}" } }, mask),
    ).toMatch(refused);
    expect(await run(value, { next: { handler: "echo.ts" } }, mask)).toContain(
      '"next":{"first":{"name":"Ada","email":"[masked]"}}',
    );
    expect(await run(value, { next: { handler: "name.ts" } }, mask)).toBe(
      '{"first":{"name":"Ada","email":"[masked]"},"next":["Ada"]}',
    );
    expect(await run(value, { next: { text: "${steps.first.email}" } }, mask, callerWith("pii"))).toContain(
      '"next":"a@b"',
    );
  });

  test("a masked value cannot be changed in case, and the placeholder is otherwise ordinary text", async () => {
    const [next, mask] = [{ text: "${steps.first}" }, { mask: { fields: ["email"] } }];
    const upper = { first: { ...first, select: "upper(email)" }, next };
    expect(await run({ email: "a@b" }, upper, mask)).toMatch(/is masked for this caller/);
    const plain = { first: { text: "a [masked] ball" }, next, last: { handler: "echo.ts" } };
    expect(await run(0, plain, { select: "last.next" })).toBe("a [masked] ball");
  });

  test("a step that has a masked field's name gets a warning", async () => {
    expect(await faultsOf({ tools: { t: { steps: { Email: { text: "a" } }, mask: { fields: ["email"] } } } })).toEqual([
      'bad-mask: the step "Email" has the name of a masked field, so its whole value is masked',
    ]);
  });

  test.each([
    ["a value", first],
    ["a select", { ...first, select: "{note: note, id: id}" }],
    ["a called tool's value", { call: { tool: "inner" } }],
  ])("no step writes %s that has lost a secret", async (_, step) => {
    const api = await mockServer((_, response) => response.end());
    const post = (member) => ({
      steps: { first: step, send: { http: { post: `${api.url}/\${steps.first.${member}}` } } },
    });
    const send = { http: { post: `${api.url}/\${steps.copy}` } };
    const relayed = { steps: { first: step, copy: { text: "${steps.first.note}" }, send } };
    let note = "the key is a-long-secret";
    const { call } = await authorsAppOf(
      { env: { KEY: { secret: true } }, tools: { inner: first, note: post("note"), id: post("id"), relayed } },
      { first: () => ({ id: 7, note }) },
      { env: { KEY: "a-long-secret" } },
    );
    for (const name of ["note", "relayed"])
      expect(said(await call(name))).toMatch(/^error: \$\{steps.first.note\} holds a secret/);
    await call("id");
    note = "[redacted]";
    await call("note");
    expect(api.requests.map(({ url }) => url)).toEqual(["/7", "/%5Bredacted%5D"]);
  });

  test("a read before a question gives the same value after it", async () => {
    let count = 0;
    const tools = {
      count: { handler: "count.ts", annotations: { readOnlyHint: true } },
      ask: { text: "ok", confirm: "Go?" },
    };
    tools.t = { steps: { n: { call: { tool: "count" } }, ask: { call: { tool: "ask" } } } };
    const { call } = await authorsAppOf({ tools }, { count: () => sleep(1, ++count) });
    expect(await accepting(call, "t")).toBe('{"n":1,"ask":"ok"}');
  });
});

test("steps and calls that only read make a tool read-only", async () => {
  const tools = {
    viaCall: { steps: { a: { text: "a" }, b: { call: { tool: "alias" } } } },
    alias: { call: { tool: "plain" } },
    plain: { text: "a" },
    code: { steps: { a: { text: "a" }, b: { handler: "b.ts" } } },
    hinted: { call: { tool: "plain" }, annotations: { openWorldHint: true } },
  };
  const { app } = await authorsAppOf({ tools });
  const readers = app.manifest.entries.filter(({ listing }) => listing.annotations?.readOnlyHint);
  expect(readers.map(({ name }) => name)).toEqual(["viaCall", "alias", "plain"]);
});

test.each([
  [{ steps: { a: { text: "${steps.b}" }, b: { text: "b" } } }, "bad-template: ${steps.b} has not run yet"],
  [{ steps: { a: { text: "${steps.a}" } } }, "bad-template: ${steps.a} has not run yet"],
  [{ steps: { a: { text: "${steps.c.d}" } } }, "bad-template: ${steps.c.d} names no step"],
  [{ text: "${steps.a}" }, "bad-template: ${steps.a} is not a reference that can be used here"],
  [
    { steps: { a: { text: "a" } }, confirm: "${steps.a}" },
    "bad-template: ${steps.a} is not a reference that can be used here",
  ],
  [
    { steps: { a: { text: "a" }, b: { http: { get: "https://${steps.a}/x" } } } },
    "bad-http: a caller's value cannot be part of the host",
  ],
  [{ steps: { a: { text: "a" } }, select: "{ x: a.b, y: length(b[0]) }" }, 'bad-select: there is no step "b"'],
  [{ steps: {} }, "bad-value: steps is empty"],
  [{ steps: { a: {} } }, 'no-binding: "a" has no binding, so nothing would run'],
  [{ steps: { 1: { text: "a" } } }, 'bad-name: "1" cannot be a name here'],
  [{ steps: { a: { text: "a" } }, transaction: "db" }, 'bad-source: there is no source "db"'],
  [{ text: "a", transaction: "db" }, 'unknown-key: "transaction" goes only with steps'],
  [{ call: { tool: "nothing" } }, 'bad-call: there is no tool "nothing"'],
  [{ steps: { a: { call: { tool: "t" } } } }, "bad-call: the tools call each other in a loop: t -> t"],
  [{ call: { tool: "other", arguments: {} } }, 'bad-call: "other" needs the argument "id"'],
  [{ call: { tool: "other", arguments: { id: 1, ids: 2 } } }, 'bad-call: "other" has no argument "ids"'],
])("%j is a load error", async (t, fault) => {
  expect(await faultsOf({ tools: { t, other: { input, text: "a" } } })).toEqual([fault]);
});
