import { join } from "node:path";
import Database from "libsql";
import { afterAll, beforeAll, expect, test } from "vitest";
import { serveTools } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { postgresDatabase } from "../support/postgres.js";
import { project } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const hasPostgres = findProgram("initdb");
let postgres;
beforeAll(async () => {
  postgres = hasPostgres && (await postgresDatabase());
});
afterAll(() => postgres?.drop());

needs(hasPostgres, "PostgreSQL")("the pool recovers when its connections are cut", async () => {
  const { json } = await serveTools(
    { one: { sql: { source: "db", query: "select 1 as n" } } },
    { sources: { db: { sql: { url: postgres.url } } } },
  );
  await json("one");
  await postgres.query(
    "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and application_name = 'toolsheet'",
  );
  expect((await json("one")).rows).toEqual([{ n: 1 }]);
});

needs(hasPostgres, "PostgreSQL")("a value acts as its literal would, and comes back whole", async () => {
  const cases = [
    ["'[10,20,30]'::jsonb -> ${input.a}", 2, 30],
    ["substring('abcdef', ${input.a}, ${input.a})", 2, "bc"],
    ["1 < ${input.a}", 1.5, true],
    ["${input.a}", true, true],
    ["${input.a} + 1", 2 ** 40, 2 ** 40 + 1],
    ["${input.a}::interval", 2, "00:00:02"],
    ["cast(${input.a} as jsonb)", true, true],
    ["date '2026-01-31' = ${input.a}", "2026-01-31", true],
    ["coalesce(${input.a}, '1'::jsonb)", [], []],
    ["'[\"a\", 1]'::jsonb @> ${input.a}", ["a"], true],
    ["to_jsonb(array[12345678901234567.89, 1.50])", null, ["12345678901234567.89", 1.5]],
    ["array[1] in (${input.a}::int[])", [1], true],
    ["array[1] in (coalesce(${input.a}, array[2]))", [1], true],
    ["array['a'::name]", null, ["a"]],
    ["0.12345678901234567890", null, "0.12345678901234567890"],
    ["array[date '2026-01-31']", null, ["2026-01-31"]],
    ["'2026-01-31 00:30'::timestamp", null, "2026-01-31 00:30:00"],
  ];
  const tool = (query, write) => ({ sql: { source: "db", query, write } });
  const { json } = await serveTools(
    { ...cases.map(([expression]) => tool(`select ${expression} as x`)), counts: tool("select 1 as x", true) },
    { sources: { db: { sql: { url: postgres.url } } } },
    { TZ: "Pacific/Auckland" },
  );
  for (const [index, [, a, x]] of cases.entries()) expect((await json(String(index), { a })).rows).toEqual([{ x }]);
  expect(await json("counts")).not.toHaveProperty("changes");
});

test("SQLite text that is not UTF-8 fails with the way round it", async () => {
  const root = project();
  new Database(join(root, "a.db")).exec("create table t (a text); insert into t values (cast(x'e9' as text))");
  const tool = (column) => ({ sql: { source: "db", query: `select ${column} as a from t` }, select: "rows[0].a" });
  const { call } = await serveTools(
    { text: tool("a"), bytes: tool("cast(a as blob)") },
    { sources: { db: { sql: { url: `sqlite:${root}/a.db` } } } },
  );
  expect([await call("text"), await call("bytes")]).toEqual([expect.stringContaining("as blob"), "6Q=="]);
});
