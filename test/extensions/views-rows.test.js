// What the server gives a built-in view: its rows, and what their types say.
import Database from "libsql";
import { describe, expect, test } from "vitest";
import { ROWS_KEY } from "../../src/extensions/views/config.js";
import { appOf, callerWith } from "../support/app.js";
import { connectForTest, MODERN } from "../support/clients.js";
import { engines } from "../support/databases.js";
import { project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
const [HOST, OTHER] = [{ capabilities }, { capabilities: {} }];
const READS = { annotations: { readOnlyHint: true } };
const SECRET = "sesame-0123456789";
const dataIn = ({ result }) => result._meta[ROWS_KEY];
const textIn = ({ result }) => result.content[0].text;
const configIn = ({ contents: [{ text }] }) => JSON.parse(/id="view">(\{"tool".*?)<\/script>/s.exec(text)[1]);

const QUERY = `with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)
  select i as id, i as "2026", i as "2025", 9007199254740992 + i as ref, 'ssn-' || i as ssn, 'key ${SECRET}' as note from n`;

async function ledger(tools) {
  const root = project();
  const sources = { db: { sql: { url: `sqlite:${root}/a.db` } } };
  new Database(`${root}/a.db`).exec("create table t (a)");
  const shared = { view: "table", limits: { result: 5000 }, mask: { fields: ["ssn"], unless: ["hr"] } };
  const written = Object.entries(tools).map(([name, { maxRows, ...more }]) => [
    name,
    { sql: { source: "db", query: QUERY, maxRows }, ...shared, ...more },
  ]);
  const [env, auth] = [{ KEY: { secret: true } }, { keys: { ada: { key: "${env.KEY}" } } }];
  return appOf({ env, auth, sources, tools: Object.fromEntries(written) }, {}, { env: { KEY: SECRET } });
}

describe("a view's rows", () => {
  test("are all that were read, while the model's text keeps its limit, and neither has what is hidden", async () => {
    const output = { properties: { rows: { type: "array" }, truncated: { type: "boolean" } } };
    const tools = {
      plain: {},
      csv: { as: "csv" },
      typed: { output },
      paged: { cursor: true },
      narrow: { fields: ["id", "note"] },
      both: { cursor: true, fields: ["id", "note"] },
    };
    const { call } = await ledger(tools);
    for (const name of Object.keys(tools)) {
      const [shown, other] = await Promise.all([HOST, OTHER].map((who) => call(name, {}, { ...who, ...callerWith() })));
      const { rows, ...facts } = dataIn(shown);
      expect([name, rows.length, facts]).toEqual([
        name,
        500,
        { columns: ["id", "2026", "2025", "ref", "ssn", "note"], numbers: ["ref"], truncated: false },
      ]);
      expect(rows[499]).toMatchObject({ id: 500, ref: "9007199254741492", ssn: "[masked]" });
      expect(JSON.stringify(shown)).not.toMatch(/ssn-|sesame/);
      expect(textIn(shown).length).toBeLessThanOrEqual(5000);
      expect(JSON.stringify(shown.result.content)).toMatch(/truncated\\":true|Rows were left out/);
      expect([other.result.content, other.result._meta]).toEqual([shown.result.content, undefined]);
    }
    expect(dataIn(await call("plain", {}, { ...HOST, ...callerWith("hr") })).rows[0].ssn).toBe("ssn-1");
  });

  test("say so if the source was cut, or was read from a cursor", async () => {
    const { call } = await ledger({
      paged: { cursor: true, maxRows: 300 },
      bare: { maxRows: 20, select: "{ page: { hits: rows }, more: truncated }", view: { table: "page.hits" } },
    });
    const first = await call("paged", {}, HOST);
    expect(dataIn(first)).toMatchObject({ rows: { length: 300 }, truncated: true });
    expect(dataIn(first).resumed).toBeUndefined();
    const second = await call("paged", { cursor: JSON.parse(textIn(first)).nextCursor }, HOST);
    const ids = dataIn(second).rows.map(({ id }) => id);
    expect([dataIn(second).resumed, ids.includes(1)]).toEqual([true, false]);
    expect(ids).toEqual(expect.arrayContaining(JSON.parse(textIn(second)).rows.map(({ id }) => id)));
    expect(dataIn(await call("bare", {}, HOST))).toMatchObject({ rows: { length: 20 }, truncated: true });
  });

  test("of an API are read past the model's limit", async () => {
    const { url } = await mockServer(({ url: path }, response) => {
      const page = Number(new URL(path, "http://mock").searchParams.get("page") ?? 1);
      const items = Array.from({ length: page <= 3 ? 40 : 0 }, (_, index) => ({ id: page * 100 + index }));
      response.setHeader("content-type", "application/json").end(JSON.stringify(items));
    });
    const t = {
      http: { get: url, pages: { next: { page: "page" }, max: 500 } },
      limits: { result: 300 },
      view: "table",
    };
    const answer = await (await appOf({ tools: { t } })).call("t", {}, HOST);
    expect([dataIn(answer).rows.length, dataIn(answer).truncated, textIn(answer).length <= 300]).toEqual([
      120,
      false,
      true,
    ]);
  });

  test("leave a handler's own result as it is", async () => {
    const text = (value) => [{ type: "text", text: value }];
    const tool = (name) => [name, { handler: `${name}.ts`, view: "table", limits: { response: 2000 }, ...READS }];
    const handlers = {
      own: () => ({ content: text('[{"id":1}]'), _meta: { mine: 1 } }),
      words: () => "Just words.",
      failing: () => ({ isError: true, content: text("[1]") }),
      large: () => [{ text: "a".repeat(1500) }],
    };
    const { call } = await appOf({ tools: Object.fromEntries(Object.keys(handlers).map(tool)) }, handlers);
    const answers = await Promise.all(Object.keys(handlers).map((name) => call(name, {}, HOST)));
    expect(answers.map(({ result }) => result._meta)).toMatchObject([
      { mine: 1, [ROWS_KEY]: { rows: [{ id: 1 }] } },
      ...Array(3).fill(undefined),
    ]);
  });
});

describe("a column's type", () => {
  test("gives it the label and the date format that `output` has for it", async () => {
    const properties = {
      day: { type: ["string", "null"], format: "date", title: "Day" },
      at: { type: "string", format: "date-time" },
      id: { type: "integer" },
    };
    const t = { text: "[]", output: { type: "array", items: { properties } }, view: "table" };
    const { app } = await appOf({ tools: { t } });
    expect(configIn((await app.request("resources/read", { uri: "ui://toolsheet/t" }, {})).result).typed).toEqual([
      { name: "day", label: "Day", format: "date" },
      { name: "at", format: "datetime" },
    ]);
  });

  describe.each(engines())("in $name", ({ test: it, create }) => {
    it("makes it a date, under the name that `select` gives it", async () => {
      const { url } = await create("create table visits (day date, seen timestamp, week varchar(10))");
      const t = {
        sql: { source: "db", query: "select day, seen, week from visits" },
        select: "{ rows: rows[].{ on: day, seen: seen, week: week }, truncated: truncated }",
        view: "table",
      };
      const written = { env: { DB: { secret: true } }, sources: { db: { sql: { url: "${env.DB}" } } }, tools: { t } };
      const [root, env] = [project({ "manifest/a.yaml": written }), { DB: url }];
      await toolsheet(root, ["codegen", "--live"], { env });
      const client = await connectForTest(MODERN, root, { env });
      expect(configIn(await client.readResource({ uri: "ui://toolsheet/t" })).typed).toEqual([
        { name: "on", format: "date" },
        { name: "seen", format: "datetime" },
      ]);
    });
  });
});
