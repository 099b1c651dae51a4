// Steps, nested questions and policy together, as clients meet them: on a spawned server, over PostgreSQL.

import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, vi } from "vitest";
import {
  connectForTest,
  connectHttp,
  ERAS,
  httpForTest,
  LEGACY,
  officialClient,
  post,
  textOf,
} from "../support/clients.js";
import { postgresEngine } from "../support/databases.js";
import { needs } from "../support/needs.js";
import { project, write } from "../support/project.js";
import { findProgram, mockServer, startRedis } from "../support/servers.js";

vi.setConfig({ testTimeout: 120_000 });

const postgres = postgresEngine();
const until = (read) => expect.poll(read, { timeout: 60_000 });
const YES = { action: "accept", content: {} };

/** The mail server answers at once, unless `mail.held` is a list, which then gets its responses. */
async function platform() {
  const db = await postgres.create("create table ledger (id integer, email text); create table seen (id integer)");
  const mail = await mockServer((_, response) => (mail.held ? mail.held.push(response) : response.end("{}")));
  const input = { required: ["id"], properties: { id: { type: "integer" } } };
  const query = "insert into ledger values (${input.id}, 'a@b') returning *";
  const refund = {
    input,
    confirm: "Refund?",
    transaction: "db",
    steps: {
      entry: { sql: { source: "db", write: true, one: true, query } },
      seen: { call: { tool: "see" } },
      mail: { call: { tool: "notify" } },
    },
    select: "entry",
  };
  const root = project({
    "manifest/a.yaml": {
      server: { middleware: ["pass.mjs"], mask: { fields: ["email"] }, rateLimit: "100/min" },
      sources: { db: { sql: { url: db.url, pool: 1 } }, mail: { http: { url: mail.url } } },
      tools: {
        refund: { ...refund, task: "optional" },
        hasty: { ...refund, timeout: "3s" },
        see: { input, internal: true, handler: "see.mjs" },
        notify: { input, internal: true, confirm: "Send?", http: { source: "mail", post: "/" } },
      },
    },
    "pass.mjs": "export default (call, next) => next(call);",
    "see.mjs": `export default ({ id }, { sources: { db } }) =>
      db.transaction((tx) => tx.query\`insert into seen select id from ledger where id = \${id}\`);`,
  });
  const ids = async (table) => (await db.query(`select id from ${table} order by id`)).map(({ id }) => id);
  const open = () =>
    db.query("select from pg_stat_activity where datname = current_database() and state like 'idle in transaction%'");
  return { root, mail, open, kept: async () => [await ids("ledger"), await ids("seen")] };
}

describe.each(ERAS)("the official client of %s", (era) => {
  postgres.test.each(["stdio", "HTTP"])(
    "is asked twice, and meets a reload, a cancel and a timeout, over %s",
    async (over) => {
      const { root, mail, open, kept } = await platform();
      const [client, asked] = [officialClient(era, { capabilities: { elicitation: {} } }), []];
      client.setRequestHandler(era === LEGACY ? ElicitRequestSchema : "elicitation/create", async ({ params }) => {
        asked.push([params.message, await open()]);
        return YES;
      });
      const args = ["--watch"];
      if (over === "stdio") await connectForTest(era, root, { client, args });
      else await connectHttp(era, (await httpForTest(root, { args })).url, { client });
      const call = (name, id, options) =>
        client
          .callTool({ name, arguments: { id } }, ...(era === LEGACY ? [undefined, options] : [options]))
          .then(textOf);

      mail.held = [];
      const reloaded = call("refund", 1);
      await until(() => mail.held.length).toBe(1);
      write(root, { "manifest/b.yaml": { tools: { added: { text: "new" } } } });
      await until(() => call("added").catch(String)).not.toMatch(/unknown/i);
      mail.held.pop().end("{}");
      expect(await reloaded).toBe('{"id":1,"email":"[masked]"}');
      expect(asked).toEqual([
        ["Refund?", []],
        ["Send?", []],
      ]);

      const controller = new AbortController();
      const cancelled = call("refund", 2, { signal: controller.signal }).catch(() => {});
      await until(() => mail.held.length).toBe(1);
      controller.abort();
      await cancelled;
      await until(open).toEqual([]);

      expect(await call("hasty", 3)).toMatch(/timed out.*All changes to the database were rolled back/s);
      mail.held = undefined;
      await call("refund", 4);
      expect([await kept(), await open()]).toEqual([
        [
          [1, 4],
          [1, 4],
        ],
        [],
      ]);
    },
  );
});

describe.each(["memory", "Redis"])("a task in %s", (store) => {
  const hasServers = findProgram("initdb") && (store === "memory" || findProgram("redis-server"));
  needs(hasServers, "PostgreSQL and Redis")(
    "asks from a step with no lock held, and rolls back if cancelled",
    async () => {
      const { root, mail, open, kept } = await platform();
      const args = store === "Redis" ? ["--redis", `redis://127.0.0.1:${(await startRedis()).port}`] : [];
      const { url } = await httpForTest(root, { args, env: { TOOLSHEET_STATE_KEY: "k".repeat(32) } });
      const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
      const ask = async (method, params) => (await post(url, method, params, { capabilities })).result;
      async function reaching(status, taskId) {
        await until(async () => (await ask("tasks/get", { taskId })).status).toBe(status);
        return ask("tasks/get", { taskId });
      }
      async function confirmed(id) {
        const call = { name: "refund", arguments: { id } };
        const { requestState } = await ask("tools/call", call);
        const { taskId } = await ask("tools/call", {
          ...call,
          requestState,
          inputResponses: { "toolsheet-confirm": YES },
        });
        const keys = Object.keys((await reaching("input_required", taskId)).inputRequests);
        expect([keys, await open()]).toEqual([["mail/notify/toolsheet-confirm"], []]);
        await ask("tasks/update", { taskId, inputResponses: { [keys[0]]: YES } });
        return taskId;
      }

      expect(textOf((await reaching("completed", await confirmed(1))).result)).toBe('{"id":1,"email":"[masked]"}');
      mail.held = [];
      const taskId = await confirmed(2);
      await until(() => mail.held.length).toBe(1);
      await ask("tasks/cancel", { taskId });
      // The mail server could still act, so the task is not over until it has answered.
      expect((await ask("tasks/get", { taskId })).status).toBe("working");
      mail.held.pop().end("{}");
      await reaching("cancelled", taskId);
      await until(open).toEqual([]);
      expect([await kept(), mail.requests.length]).toEqual([[[1], [1]], 2]);
    },
  );
});
