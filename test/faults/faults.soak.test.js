import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";
import { describe, test, vi } from "vitest";
import { needs } from "../support/needs.js";
import { postgresDatabase } from "../support/postgres.js";
import { findProgram, startRedis } from "../support/servers.js";
import { tcpProxy } from "../support/tcp-proxy.js";
import { apiFaults, startApi } from "./api.js";
import { Trial, withHastyTwins } from "./trial.js";

vi.setConfig({ testTimeout: 300_000 });

const sql = (query, write = false) => ({ sql: { source: "db", query, write } });
const sqlProject = (url, tools) => ({
  "twin.mjs": `export default ({ id }, { sources: { db } }) =>
    db.transaction((tx) => tx.query\`insert into twins values (\${id})\`);`,
  "manifest/a.yaml": { sources: { db: { sql: { url } } }, tools: withHastyTwins(tools) },
});
/** Makes `write` a transaction of two steps. The second calls a handler, which adds the same id to `twins`. */
const composed = ({ write, ...others }) => ({
  ...others,
  write: { transaction: "db", steps: { ledger: write, twin: { call: { tool: "twin" } } } },
  twin: { internal: true, handler: "twin.mjs" },
});
const FORMS = [
  ["", (tools) => tools],
  [", through steps, a nested call and ctx.sources", composed],
];
/** The ids of the writes that took effect. None of those that are composed may have done so by half. */
async function idsIn(t, compose, read) {
  const idsOf = async (table) => (await read(`select id from ${table} order by id`)).map(({ id }) => id);
  const ids = await idsOf("ledger");
  t.expect(await idsOf("twins")).toEqual(compose === composed ? ids : []);
  return ids;
}
const upTo = (last) => `with recursive series(n) as (select 1 union all select n + 1 from series where n < ${last})`;
const childrenFile = (pid) => `/proc/${pid}/task/${pid}/children`;

describe.concurrent("under faults, no work starts late, runs twice, lingers or passes for whole", () => {
  needs(findProgram("redis-server"), "redis-server")("tasks", async (t) => {
    const [api, redis] = [await startApi(t), await startRedis(["--appendonly", "yes"], t.onTestFinished)];
    const proxy = await tcpProxy(redis.port);
    t.onTestFinished(proxy.close);
    const trial = new Trial(t, api.files, {
      args: ["--redis", `redis://127.0.0.1:${proxy.port}`],
      asTasks: true,
      onCall: api.onCall,
    });
    const peer = await trial.spawn();
    async function amidTasks(act) {
      const calls = trial.traffic();
      await sleep(trial.random(30));
      await Promise.all([act(), calls, trial.traffic()]);
    }
    const cuts = async () => {
      for (let count = 0; count < 5; count++) await trial.cutting(proxy, 40, () => trial.traffic()).then(recovered);
    };
    async function recovered() {
      for (const server of [trial.server, peer])
        await trial
          .until(async () => (await trial.ask("tasks/get", { taskId: "none" }, server)).message)
          .toContain("no such task");
    }
    const faults = {
      ...apiFaults(trial, api),
      ...trial.processFaults(api.hold),
      "connections to Redis are cut": cuts,
      "Redis is paused": () => amidTasks(() => redis.pause(() => sleep(2500))),
      "Redis restarts": () => amidTasks(() => redis.stop().then(redis.start)),
      "another replica cancels a task while its module loads": async () => {
        let onLoad;
        const loading = new Promise((resolve) => {
          onLoad = resolve;
        });
        const onTask = (taskId) => loading.then(() => trial.ask("tasks/cancel", { taskId }, peer));
        const routes = (ended) => ({
          load: ({ proceed }) => {
            onLoad();
            return ended.then(proceed);
          },
        });
        await api.holding(routes, () => trial.write(api.modules.pop(), { most: 0, onTask }));
      },
    };
    const { ranAndFailed } = await trial.run(faults, { passes: 1, effects: () => api.ledger, recovered });
    t.expect(ranAndFailed).toBeGreaterThan(0);
  });

  test("HTTP", async (t) => {
    const api = await startApi(t);
    const trial = new Trial(t, api.files, { onCall: api.onCall });
    const faults = { ...apiFaults(trial, api), ...trial.processFaults(api.hold) };
    const { ranAndFailed } = await trial.run(faults, { effects: () => api.ledger });
    t.expect(ranAndFailed).toBeGreaterThan(0);
  });

  for (const [form, compose] of FORMS) {
    needs(findProgram("postgres"), "PostgreSQL")(`PostgreSQL${form}`, (t) => onPostgres(t, compose));
    needs(existsSync(childrenFile(process.pid)), "/proc")(`SQLite${form}`, (t) => onSqlite(t, compose));
  }

  async function onPostgres(t, compose) {
    const postgres = await postgresDatabase();
    t.onTestFinished(postgres.drop);
    await postgres.query("create table ledger (id integer); create table twins (id integer)");
    const url = new URL(postgres.url);
    const proxy = await tcpProxy(url.port);
    t.onTestFinished(proxy.close);
    url.port = proxy.port;
    const tools = {
      write: sql("insert into ledger values (${input.id})", true),
      read: sql(`${upTo(900)} select n, coalesce(current_setting('app.tenant', true), '') as tenant from series`),
      litter: sql("select set_config('app.tenant', 'a', false)", true),
    };
    const trial = new Trial(t, sqlProject(url.href, compose(tools)));
    const faults = {
      ...trial.processFaults(proxy.hold),
      "connections are cut": async () => {
        for (let count = 0; count < 10; count++) await trial.cutting(proxy, 16, () => trial.traffic());
      },
      "the answer to a commit is lost": async () => {
        proxy.cutAfter = (chunk, isReply) => (isReply && chunk.includes("COMMIT") ? 0 : undefined);
        await trial.write();
        proxy.cutAfter = () => undefined;
      },
      "rows stop short": async () => {
        const share = trial.random(90) / 100;
        proxy.cutAfter = ({ length }, isReply) => (isReply && length > 4000 ? Math.floor(length * share) : undefined);
        await trial.read();
        proxy.cutAfter = () => undefined;
      },
      "a connection comes after the timeout": () => {
        proxy.cut();
        return proxy.hold(() => trial.traffic("hasty_", { most: 0 }));
      },
      "backends are ended": async () => {
        const ending = postgres.query(
          "select pg_terminate_backend(pid, 30000) from pg_stat_activity where datname = current_database() and application_name = 'toolsheet'",
        );
        await sleep(trial.random(20));
        await Promise.all([ending, trial.traffic()]);
      },
      "a caller changes its session": () => trial.nextCaller(trial.call("litter")),
    };
    const effects = () => idsIn(t, compose, postgres.query);
    const { ranAndFailed } = await trial.run(faults, { effects });
    t.expect(ranAndFailed).toBeGreaterThan(0);
  }

  async function onSqlite(t, compose) {
    const tools = {
      write: sql(`${upTo(50_000)} insert into ledger select \${input.id} from series where n = 50000`, true),
      read: sql(`${upTo(900)} select n, (select count(*) from sqlite_temp_master) as litter from series`),
      bulk: sql(`${upTo(5_000_000)} insert into bulk select zeroblob(100) from series`, true),
      litter: sql("create temp table litter (id)", true),
    };
    const trial = new Trial(t, sqlProject("sqlite:data.db", compose(tools)));
    const database = new Database(join(trial.root, "data.db"));
    t.onTestFinished(() => void database.close());
    database.exec("create table ledger (id); create table twins (id); create table bulk (bytes)");
    async function hold(work) {
      await trial.until(() => database.exec("begin exclusive") && undefined).toBeUndefined();
      return work().finally(() => database.exec("rollback"));
    }
    const commandOf = (pid) => (existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/cmdline`, "utf8") : "");
    const workers = () =>
      (readFileSync(childrenFile(trial.server.child.pid), "utf8").match(/\d+/g) ?? []).filter((pid) =>
        commandOf(pid).includes("sqlite-worker"),
      );
    const faults = {
      ...trial.processFaults(hold),
      "a large write times out": () => trial.call("hasty_bulk"),
      "the workers are killed": async () => {
        await trial.write();
        const [pids, calls] = [workers(), trial.traffic()];
        await sleep(trial.random(30));
        for (const pid of workers().filter((pid) => pids.includes(pid))) process.kill(Number(pid), "SIGKILL");
        await calls;
        await trial.until(() => pids.filter((pid) => existsSync(`/proc/${pid}`))).toEqual([]);
      },
      "a caller changes its session": () => trial.call("litter"),
    };
    const effects = () => hold(() => idsIn(t, compose, (text) => database.prepare(text).all()));
    await trial.run(faults, { effects });
  }
});
