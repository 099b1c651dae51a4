import { expect, test } from "vitest";
import { appOf, callerWith, faultsOf, said } from "../support/app.js";
import { sqliteEngine } from "../support/databases.js";
import { BIN, project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const mask = { fields: ["email"], unless: ["pii"] };
const SECRET = "a@b.c";
const calling = (tool) => ({ mask, call: { tool } });

test("text that may quote the data reaches only a caller whom the mask spares", async () => {
  const other = project({
    "manifest/a.yaml": { tools: { fail: { handler: "fail.mjs" } } },
    "fail.mjs": `export default async (_, { progress }) => {
      progress(1, 2, "${SECRET}");
      await new Promise((resolve) => setTimeout(resolve, 100));
      return { isError: true, content: [{ type: "text", text: "${SECRET}" }] };
    };`,
  });
  const [db, api] = [await sqliteEngine().create(""), await mockServer((_, response) => response.end(SECRET))];
  const sources = {
    other: { mcp: { command: [process.execPath, BIN, "serve", "--root", other] } },
    db: { sql: { url: db.url } },
    crm: { http: { url: api.url } },
  };
  const numeric = { properties: { email: { type: "integer" } } };
  const fail = { mcp: { source: "other", tool: "fail" } };
  const open = { fail, misfit: { handler: "misfit.ts", output: numeric }, strict: { input: numeric, text: "a" } };
  const handlers = {
    relay: (_, { sources }) => sources.other.callTool("fail"),
    parse: async (_, { sources }) => (await sources.crm.fetch("/")).json(),
    pass: (_, { call }) => call("strict", { email: SECRET }),
    misfit: () => ({ email: SECRET }),
    query: ({ context }) => context.sources.db.query`select json_extract('{}', ${SECRET})`,
  };
  const masked = {
    direct: { mask, ...fail },
    nested: calling("fail"),
    output: calling("misfit"),
    relay: { mask, handler: "relay.ts" },
    parse: { mask, handler: "parse.ts" },
    pass: { mask, handler: "pass.ts" },
    middleware: { ...calling("strict"), middleware: ["query.ts"] },
  };
  const { call } = await appOf({ sources, tools: { ...open, ...masked } }, handlers);
  async function heard(name, requester) {
    const updates = [];
    const text = said(await call(name, {}, { ...requester, progress: (update) => updates.push(update) }));
    return `${name}: ${text} ${JSON.stringify(updates)}`;
  }
  for (const name of Object.keys(masked)) {
    const text = await heard(name);
    expect(text).toContain(`The rest is withheld, because "${name}" has a mask.`);
    expect(text).not.toContain(SECRET);
    expect(await heard(name, callerWith("pii"))).toContain(SECRET);
  }
  expect(await heard("direct")).toContain('"progress":1');
});

test("a masked entry cannot reach adHoc through calls", async () => {
  const db = await sqliteEngine().create(`create table t (email); insert into t values ('${SECRET}')`);
  const sources = { db: { sql: { url: db.url } } };
  const input = { required: ["sql"], properties: { sql: { type: "string" } } };
  const open = { run: { input, sql: { source: "db", adHoc: "${input.sql}" } }, via: { input, call: { tool: "run" } } };
  for (const t of [calling("via"), { mask, steps: { a: { call: { tool: "run" } } } }])
    expect(await faultsOf({ sources, tools: { t: { ...t, input }, ...open } })).toEqual([
      expect.stringMatching(/^bad-mask: .* alias/),
    ]);

  const t = (_, { call }) => call("via", { sql: "select email as e from t" });
  const resources = { r: { uri: "r://{a}", mask, handler: "t.ts", list: { handler: "t.ts" } } };
  const tools = { ...open, t: { mask, handler: "t.ts" } };
  const { call, app, logged } = await appOf({ sources, tools, resources }, { t });
  await app.request("resources/list", {}, {});
  expect(logged.join()).toContain('could get past the mask of "r"');
  expect(said(await call("t"))).toContain("could get past a mask");
  expect(said(await call("t", {}, callerWith("pii")))).toContain(SECRET);
});
