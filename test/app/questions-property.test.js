// Random handlers give the same answer and leave the same tables whether their questions pause them or not.

import fc from "fast-check";
import { expect, test } from "vitest";
import { ToolError } from "../../src/api/errors.js";
import { accepting, appOf } from "../support/app.js";
import { sqliteEngine } from "../support/databases.js";
import { mockServer } from "../support/servers.js";

const of = (op, parts = {}) => fc.record({ op: fc.constant(op), ...parts }, { noNullPrototype: true });
const { block } = fc.letrec((tie) => ({
  block: fc.array(tie("action"), { minLength: 1, maxLength: 4 }),
  action: fc.oneof(
    { maxDepth: 3, depthSize: "xlarge" },
    fc.oneof(...["read", "insert", "update", "get", "post", "count", "add", "ask", "ask"].map((op) => of(op))),
    fc.oneof(...["read", "insert", "post", "ask"].map((op) => of(op))),
    of("if", { then: tie("block"), otherwise: tie("block") }),
    fc.oneof(...["call", "once", "transaction", "undone"].map((op) => of(op, { body: tie("block") }))),
  ),
}));
/** Lanes run side by side, each on rows of its own. */
const programs = fc.oneof(fc.tuple(block), fc.tuple(block), fc.tuple(block, block));

const answerTo = (seen) => (seen * 7 + 3) % 10;

/** Runs some actions. Each folds what it gets into `seen`, on which all later writes, branches and questions depend. */
async function execute(actions, seen, lane, context, isStraight) {
  const { sources, call, once, elicit } = context;
  const { db, api } = sources;
  const fold = (value) => (seen * 31 + value + 1) % 9973;
  const inner = (body) => execute(body, seen, lane, context, isStraight);
  const inTransaction = async (text) => (await db.transaction((tx) => tx.query(text, [lane, seen]))).changes;
  const schema = { properties: { n: { type: "integer" } } };
  const run = {
    read: async () => (await db.query`select coalesce(sum(a), 0) as n from t where lane = ${lane}`).rows[0].n,
    insert: () => inTransaction("insert into t values ($1, $2)"),
    update: () => inTransaction("update t set a = (a + $2) % 1000 where lane = $1"),
    get: async () => Number(await (await api.fetch(`/${lane}`)).text()),
    post: async () => Number(await (await api.fetch(`/${lane}`, { method: "POST", body: String(seen) })).text()),
    count: () => call("count", { lane }),
    add: () => call("add", { lane, seen }),
    ask: async () =>
      isStraight ? answerTo(seen) : (await elicit(`q${lane}`, { message: `${seen}`, schema })).content.n,
    if: ({ then, otherwise }) => inner(seen % 2 === 0 ? then : otherwise),
    call: ({ body }) =>
      call(`level${context.level + 1}`, { lanes: [body], seen, first: lane, isStraight }).then(([n]) => n),
    once: ({ body }) => once(`once${lane}`, () => inner(body)),
    transaction: ({ body }) => db.transaction(() => inner(body)),
    undone: ({ body }) =>
      db
        .transaction(() => inner(body).then((n) => Promise.reject(new ToolError(`Undone ${n}`))))
        .catch((error) =>
          error.message.startsWith("Undone") ? Number(error.message.slice(7)) : Promise.reject(error),
        ),
  };
  for (const action of actions) seen = fold(await run[action.op](action));
  return seen;
}

test("a handler acts as if it had run once, and waited at each question", async () => {
  let posts = [[], []];
  const api = await mockServer(({ method, url, body }, response) => {
    const own = posts[Number(url.slice(1))];
    response.end(String(method === "POST" ? own.push(body) : own.length));
  });
  const db = await sqliteEngine().create("pragma journal_mode = wal; create table t (lane, a)");
  const open = (...names) => ({ properties: Object.fromEntries(names.map((name) => [name, {}])) });
  const levels = [0, 1, 2, 3, 4];
  const sql = (query, more) => ({ input: open("lane", "seen"), sql: { source: "db", query, ...more } });
  const tools = {
    count: { ...sql("select count(*) as n from t where lane = ${input.lane}"), select: "rows[0].n" },
    add: { ...sql("insert into t values (${input.lane}, ${input.seen})", { write: true }), select: "changes" },
  };
  const handlers = {};
  for (const level of levels) {
    tools[`level${level}`] = { input: open("lanes", "seen", "first", "isStraight"), handler: `level${level}.ts` };
    handlers[`level${level}`] = ({ lanes, seen, first, isStraight }, context) =>
      Promise.all(lanes.map((body, lane) => execute(body, seen, first + lane, { ...context, level }, isStraight)));
  }
  const { call } = await appOf(
    { sources: { db: { sql: { url: db.url } }, api: { http: { url: api.url } } }, tools },
    handlers,
  );

  let questions = 0;
  const answer = (_, { params }) =>
    ++questions && { action: "accept", content: { n: answerTo(Number(params.message)) } };
  async function outcomeOf(lanes, isStraight) {
    posts = [[], []];
    await db.run("delete from t");
    const text = await accepting(call, "level0", { lanes, seen: 0, first: 0, isStraight }, answer);
    return { text, posts, rows: await db.query("select lane, a from t order by lane, rowid") };
  }
  const property = fc.asyncProperty(programs, async (lanes) => {
    const straight = await outcomeOf(lanes, true);
    expect(straight.text).toMatch(/^\[\d/);
    expect(await outcomeOf(lanes, false)).toEqual(straight);
  });
  const numRuns = Number(process.env.TOOLSHEET_RUNS ?? 150);
  await fc.assert(property, { seed: Number(process.env.TOOLSHEET_SEED ?? 20), numRuns });
  expect(questions).toBeGreaterThan(numRuns);
});
