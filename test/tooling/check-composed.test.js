import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { needs } from "../support/needs.js";
import { postgresDatabase } from "../support/postgres.js";
import { diagnosticsOf, project } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const TABLE = "create table t (n integer)";

async function expectProbedSteps(url) {
  const sql = (query, rest) => ({ sql: { source: "db", query, ...rest } });
  const steps = {
    first: sql("select n from t", { one: true }),
    second: sql("insert into t values (${steps.first.n})", { write: true }),
    third: sql("select absent from t where n = ${steps.first.n}"),
    fourth: { command: { run: ["no-such-program", "${steps.first.n}"] } },
  };
  const root = project({ "manifest/a.yaml": { sources: { db: { sql: { url } } }, tools: { t: { steps } } } });
  expect(await diagnosticsOf(root, "--live")).toMatchObject([
    { code: "would-fail", message: expect.stringMatching(/^t, step "third": .*absent/) },
    { code: "would-fail", message: expect.stringMatching(/^t, step "fourth": .*no-such-program/) },
  ]);
}

test("check --live tries each step, and names those that would fail", async () => {
  const file = join(project(), "a.db");
  new Database(file).exec(TABLE);
  await expectProbedSteps(`sqlite:${file}`);
});

needs(findProgram("postgres"), "PostgreSQL")("it prepares steps in PostgreSQL too", async () => {
  const postgres = await postgresDatabase();
  onTestFinished(postgres.drop);
  await postgres.query(TABLE);
  await expectProbedSteps(postgres.url);
});

test("check --clients leaves internal tools alone", async () => {
  const warnings = (internal) =>
    diagnosticsOf(
      project({ "manifest/a.yaml": { tools: { ["a.b".repeat(30)]: { internal, text: "a" } } } }),
      "--clients",
    );
  expect((await warnings(false)).length).toBeGreaterThan(1);
  expect(await warnings(true)).toEqual([]);
});
