import { join } from "node:path";
import Ajv from "ajv";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { buildViews } from "../../src/extensions/views/build.js";
import { findRows, ROWS_KEY } from "../../src/extensions/views/config.js";
import { appOf, callerWith, faultsOf, manifestOf } from "../support/app.js";
import {
  connectForTest,
  connectHttp,
  ERAS,
  httpForTest,
  LEGACY,
  officialClient,
  textOf,
  Wire,
} from "../support/clients.js";
import { blocksOf, readDoc } from "../support/docs.js";
import { CHECKOUT, diagnosticsOf, project, toolsheet } from "../support/project.js";

const UI = "io.modelcontextprotocol/ui";
const MIME_TYPE = "text/html;profile=mcp-app";
const capabilities = { extensions: { [UI]: { mimeTypes: [MIME_TYPE] } } };
const FIXTURE = join(CHECKOUT, "test/format-1/views");
const READS = { annotations: { readOnlyHint: true } };

const host = (era, root, args) => connectForTest(era, root, { args, client: officialClient(era, { capabilities }) });
const namesOf = ({ tools }) => tools.map(({ name }) => name);
const configIn = ({ contents: [{ text }] }) =>
  JSON.parse(/<script type="application\/json" id="view">(.*?)<\/script>/s.exec(text)[1]);

describe.each(ERAS)("in %s", (era) => {
  test("a host finds each view by its tool, and reads it with its origins", async () => {
    const client = await host(era, FIXTURE);
    expect(client.getServerCapabilities().extensions[UI]).toEqual({});
    const ui = Object.fromEntries((await client.listTools()).tools.map(({ name, _meta }) => [name, _meta.ui]));
    expect([ui.close, ui.long]).toEqual([{ visibility: ["app"] }, { resourceUri: "ui://toolsheet/long" }]);
    const read = (name) => client.readResource({ uri: ui[name].resourceUri });
    const csp = {
      connectDomains: ["wss://live.invalid"],
      resourceDomains: ["https://*.tiles.invalid"],
      frameDomains: ["https://video.invalid:8443"],
    };
    expect((await read("long")).contents).toMatchObject([
      {
        uri: "ui://toolsheet/long",
        mimeType: MIME_TYPE,
        text: expect.stringContaining("Here."),
        _meta: { ui: { csp } },
      },
    ]);
    expect(Object.values((await read("short")).contents[0]._meta.ui.csp).flat()).toEqual([]);
    await expect(client.readResource({ uri: "ui://toolsheet/close" })).rejects.toThrow("not found");
  });

  test("the built-in page is given its settings", async () => {
    const client = await host(era, FIXTURE);
    const read = async (name) => configIn(await client.readResource({ uri: `ui://toolsheet/${name}` }));
    expect((await read("plain")).table).toEqual({ actions: [] });
    expect((await read("tickets")).table).toEqual({
      path: ["page", "rows"],
      columns: [{ name: "id" }, { name: "title" }],
      actions: [{ label: "Close", tool: "close", arguments: { id: { row: ["id"] } } }],
    });
    expect((await read("sales")).chart).toEqual({
      type: "bar",
      path: ["months"],
      x: { name: "month" },
      y: [{ name: "total" }],
      series: "region",
      isStacked: false,
    });
  });

  test("a client without the extension is not told of a tool for views, and gets the same results", async () => {
    const [plain, shows] = await Promise.all([connectForTest(era, FIXTURE), host(era, FIXTURE)]);
    expect(namesOf(await plain.listTools())).toEqual(["plain", "tickets", "sales", "costs", "short", "long"]);
    const call = { name: "close", arguments: { id: 1 } };
    for (const client of [plain, shows]) expect(textOf(await client.callTool(call))).toBe("Closed 1.");
    const hint = await plain.callTool({ name: "clos" }).then(textOf, ({ message }) => message);
    expect(hint).toMatch(/Unknown tool "clos"\.(?!.*close)/);
  });

  test("with --search, a host is still listed the tools of views, and a model finds only its own", async () => {
    const [plain, shows] = await Promise.all([
      connectForTest(era, FIXTURE, { args: ["--search"] }),
      host(era, FIXTURE, ["--search"]),
    ]);
    expect(namesOf(await plain.listTools())).toEqual(["find_tools", "call_tool"]);
    expect(namesOf(await shows.listTools())).toEqual(expect.arrayContaining(["find_tools", "tickets", "close"]));
    for (const client of [plain, shows]) {
      const found = JSON.parse(
        textOf(await client.callTool({ name: "find_tools", arguments: { query: "close tickets" } })),
      );
      expect(found.tools).toMatchObject([
        { name: "tickets", _meta: { ui: { resourceUri: "ui://toolsheet/tickets" } } },
      ]);
    }
  });

  test("a host is known over HTTP too", async () => {
    const { url } = await httpForTest(FIXTURE);
    const client = await connectHttp(era, url, { client: officialClient(era, { capabilities }) });
    expect(namesOf(await client.listTools())).toContain("close");
  });
});

test("formats reach the page, with the columns in the order of the file", async () => {
  const client = await host(LEGACY, join(CHECKOUT, "test/format-1/view-formats"));
  const read = async (name) => configIn(await client.readResource({ uri: `ui://toolsheet/${name}` }));
  const { table } = await read("ledger");
  expect(table.columns.map(({ name }) => name)).toEqual(["id", "2026", "2025", "share", "day", "at", "note"]);
  expect(table.columns[1]).toEqual({ name: "2026", label: "This year", format: "money", currency: "EUR" });
  expect(table).toMatchObject({ sort: { name: "2026", direction: -1 }, pageSize: 25, totals: ["2026", "2025"] });
  expect((await read("stacked")).chart).toMatchObject({
    x: { name: "month", format: "date" },
    y: [{ name: "total", places: 0 }, { name: "cost" }],
    isStacked: true,
    titles: { x: "Month", y: "Euros" },
  });
});

test("an old-era client that names the tasks extension gets views, and no task", async () => {
  const root = project({ "manifest/a.yaml": { tools: { t: { text: "done", task: "optional", viewOnly: true } } } });
  const extensions = { ...capabilities.extensions, "io.modelcontextprotocol/tasks": {} };
  const wire = await Wire.open(LEGACY, root, { capabilities: { extensions } });
  expect(wire.opening.result.capabilities.extensions).toEqual({ [UI]: {} });
  expect(namesOf((await wire.request("tools/list")).result)).toEqual(["t"]);
  expect(textOf(await wire.call("t"))).toBe("done");
});

describe("policy", () => {
  const actions = { Close: { tool: "close" }, Peek: { tool: "peek" } };
  const tools = {
    list: { text: "[]", ...READS, scopes: ["read"], tags: ["a"], view: { table: true, actions } },
    close: { text: "a", annotations: { readOnlyHint: false }, scopes: ["write"], tags: ["a"], view: "table" },
    peek: { text: "a", ...READS, tags: ["b"], view: "table" },
  };
  const auth = { keys: { ada: { key: "${env.KEY}" } } };
  async function offered(name, flags, requester = {}) {
    const written = { tools, auth, env: { KEY: { secret: true } } };
    const { app } = await appOf(written, {}, { flags, env: { KEY: "a-key-that-is-long-enough" } });
    const answer = await app.request("resources/read", { uri: `ui://toolsheet/${name}` }, requester);
    return answer.failure ?? configIn(answer.result).table.actions.map(({ label }) => label);
  }

  test.each([
    ["list", {}, callerWith("read", "write"), ["Close", "Peek"]],
    ["list", {}, callerWith("read"), ["Peek"]],
    ["list", {}, callerWith("write"), "forbidden"],
    ["list", { readOnly: true }, {}, ["Peek"]],
    ["close", { readOnly: true }, {}, "not-found"],
    ["list", { tags: ["a"] }, {}, ["Close"]],
    ["peek", { tags: ["a"] }, {}, "not-found"],
  ])("the built-in view of %s with %j for %j gives %j", async (name, flags, requester, wanted) => {
    expect(await offered(name, flags, requester)).toEqual(wanted);
  });

  test("no shared cache may keep a list that depends on the client", async () => {
    const server = { ttlMs: 1000, cacheScope: "public" };
    const { app } = await appOf({ server, tools: { t: { text: "a", viewOnly: true } } });
    expect((await app.request("tools/list", {}, {})).cache).toEqual({ ttlMs: 1000, cacheScope: "private" });
  });
});

test("text in the manifest stays text in the built-in page", async () => {
  const title = "</script><!-- $& $' <script>";
  const given = { a: ["n${row.id}", 2, "$${x}"], b: { c: '${row["a b"].c}' } };
  const { app } = await appOf({
    tools: {
      t: { title, text: "[]", ...READS, view: { table: true, actions: { [title]: { tool: "u", arguments: given } } } },
      u: { text: "a", input: { properties: { a: {}, b: {} } } },
    },
  });
  const { tool, table } = configIn((await app.request("resources/read", { uri: "ui://toolsheet/t" }, {})).result);
  expect([tool, table.actions[0].label]).toEqual([{ name: "t", title, isReadOnly: true }, title]);
  expect(table.actions[0].arguments).toEqual({
    a: { list: [{ text: ["n", { row: ["id"] }] }, { value: 2 }, { value: "${x}" }] },
    b: { members: { c: { row: ["a b", "c"] } } },
  });
});

test.each([
  [{ tickets: [{ id: 1 }], tags: [] }, "tickets"],
  [{ tickets: [{ id: 1 }], warnings: [{ code: "W1" }] }, "tickets"],
  [{ tickets: [], warnings: [{ code: "W1" }] }, "tickets"],
  [{ tickets: [], total: 0, page: 1 }, "tickets"],
  [{ results: [], facets: [{ name: "a" }], took: 3 }, "results"],
  [{ errors: [{ code: "E1" }], total: 1 }, "errors"],
  [{ id: 1042, customer: "Ada", total: 99.5, tags: [] }, "itself"],
  [{ buyers: [{ id: 1 }], sellers: [{ id: 2 }] }, "itself"],
])("the rows of %j are %s", (value, key) => expect(findRows(value)).toEqual(value[key] ?? [value]));

test("the value of a query with `one` is one row, whatever lists it holds", async () => {
  const t = { sql: { source: "db", query: "select 1", one: true }, view: "table" };
  const { entries } = await manifestOf({ sources: { db: { sql: { url: "sqlite:a.db" } } }, tools: { t } });
  const row = { id: 1, tags: [] };
  expect(findRows(row, entries[0].derived.view.table.path)).toEqual([row]);
});

describe("as: csv", () => {
  const tool = { handler: "rows.ts", as: "csv", view: "table" };

  test("a view cannot name other rows than the CSV's", async () => {
    const faults = (table) => faultsOf({ tools: { t: { ...tool, view: { table } } } });
    expect([await faults("rows"), await faults("page.hits")]).toEqual([[], [expect.stringMatching(/^bad-view: with/)]]);
  });

  test("a host also gets the rows with their types, as masks and middleware have left them", async () => {
    const { call } = await appOf(
      { tools: { t: { ...tool, rateLimit: "9/min", mask: { fields: ["ssn"] }, middleware: ["first.ts"] } } },
      {
        rows: () => [1, 2].map((id) => ({ id, ssn: "123" })),
        first: async (given, next) => (await next(given)).slice(0, 1),
      },
    );
    const [plain, shown] = [await call("t", {}, { capabilities: {} }), await call("t", {}, { capabilities })];
    expect(plain.result).toEqual({ content: [{ type: "text", text: "id,ssn\n1,[masked]\n" }] });
    expect(shown.result.content).toEqual(plain.result.content);
    expect(shown.result._meta[ROWS_KEY].rows).toEqual([{ id: 1, ssn: "[masked]" }]);
  });

  test("rows that would not fit in a response are left out, and the view is told", async () => {
    const { call } = await appOf(
      { tools: { t: { ...tool, limits: { result: 500, response: 4000 } } } },
      { rows: () => Array.from({ length: 1000 }, (_, id) => ({ id })) },
    );
    const { rows, truncated } = (await call("t", {}, { capabilities })).result._meta[ROWS_KEY];
    expect([rows[50], rows.length < 1000, truncated]).toEqual([{ id: 50 }, true, true]);
  });
});

describe("check", () => {
  const row = { properties: { id: { type: "integer" }, total: {}, who: { properties: { name: {} } } } };
  const list = { type: "array", items: row };
  const output = { properties: { rows: list, truncated: { type: "boolean" } } };
  const others = {
    close: { text: "a", input: { required: ["id"], properties: { id: {} } } },
    inner: { text: "a", internal: true },
  };
  const act = (tool, given) => ({ table: "rows", actions: { Go: { tool, arguments: given } } });
  const faults = (view, more) => faultsOf({ tools: { t: { text: "a", output, view, ...more }, ...others } });

  test.each([
    [{ table: "row" }, '`output` has no property "row"'],
    [{ table: true, columns: ["id", "totl"] }, '`output` has no column "totl"'],
    [{ chart: "bar", x: "month", y: "total" }, '`output` has no column "month"'],
    [{ chart: "bar", x: "id", y: ["total", "sum"] }, '`output` has no column "sum"'],
    [{ chart: "bar", x: "id", y: "total", series: "zone" }, '`output` has no column "zone"'],
    [{ chart: "bar", x: "id" }, "a chart needs `x` and `y`"],
    [{ chart: "pie", x: "id", y: ["id", "total"] }, "a pie shows one column"],
    [{ chart: "pie", x: "id", y: "total", series: "id" }, "a pie has only one series"],
    [{ table: "rows", chart: "bar" }, "a view must be of one form"],
    [{ table: "rows", x: "id" }, '"x" goes with `chart`, and not with `table`'],
    [{ table: true, columns: { totl: "money" } }, '`output` has no column "totl"'],
    [{ table: true, sort: { by: "totl" } }, '`output` has no column "totl"'],
    [{ table: true, totals: ["totl"] }, '`output` has no column "totl"'],
    [{ table: true, columns: { id: "date" } }, '`output` gives "id" the type integer, which `date` cannot show'],
    [{ table: true, columns: {} }, "a table needs a column"],
    [{ table: true, columns: { total: { format: "money", currency: "EURO" } } }, '"EURO" is not a currency'],
    [{ table: true, columns: { total: { currency: "EUR" } } }, "only money has a `currency`"],
    [{ table: true, columns: { total: { format: "text", places: 2 } } }, "only a number has `places`"],
    [{ table: true, columns: ["id"], sort: "total" }, '"total" is not among the `columns`'],
    [{ table: true, columns: { id: "text" }, totals: ["id"] }, '"id" has the format text, so it has no total'],
    [{ table: true, stack: true }, '"stack" goes with `chart`, and not with `table`'],
    [{ chart: "bar", x: { month: "date" }, y: "total" }, '`output` has no column "month"'],
    [{ chart: "bar", x: { id: null, total: null }, y: "total" }, "`x` is one column, under its name"],
    [{ chart: "bar", x: "id", y: { total: "date" } }, "`y` holds numbers, and not date"],
    [{ chart: "line", x: "id", y: "total", stack: true }, "only bars and areas can be stacked"],
    [{ chart: "pie", x: "id", y: "total", titles: { x: "A" } }, "a pie has no axes"],
    [act("clos", { id: 1 }), 'there is no tool "clos"'],
    [act("inner"), '"inner" is internal, so no host can call it'],
    [act("close"), '"close" needs the argument "id"'],
    [act("close", { id: 1, ids: 1 }), '"close" has no argument "ids"'],
    [act("close", { id: "${row.who.nam}" }), '`output` has no column "nam"'],
    [act("close", { id: "${rows.id}" }), "${rows.id} cannot be used in an action"],
  ])("%j: %s", async (view, message) => expect(await faults(view)).toEqual([`bad-view: ${message}`]));

  test.each([
    ["a list", list, 1],
    ["the only list", { properties: { hits: list, tags: { type: "array", items: { type: "string" } } } }, 1],
    ["a list beside warnings", { properties: { warnings: { type: "array" }, tickets: list } }, 1],
    ["one object", row, 1],
    ["rows that allow other columns", { type: "array", items: { ...row, additionalProperties: true } }, 0],
    ["rows that name no columns", { type: "array" }, 0],
    ["nothing", undefined, 0],
  ])("the columns of an output that is %s", async (_, schema, count) => {
    expect(await faults({ table: true, columns: ["id", "other"] }, { output: schema })).toEqual(
      Array(count).fill('bad-view: `output` has no column "other"'),
    );
  });

  test("an action's fixed arguments are checked as its tool would check them", async () => {
    const properties = { id: { type: "integer" }, s: { $ref: "#/$defs/s" }, note: { type: "string" } };
    const close = { text: "a", input: { required: ["id"], properties, $defs: { s: { enum: ["a", "b"] } } } };
    async function found(given) {
      const manifest = await manifestOf({ tools: { t: { text: "a", view: act("close", given) }, close } });
      return (await buildViews(manifest)).diagnostics;
    }
    expect(await found({ id: "row.id", s: "zz" })).toMatchObject([
      { message: expect.stringContaining('refuse id: got "row.id"'), hint: expect.stringContaining('"${row.id}"') },
      { code: "bad-view", message: expect.stringContaining('refuse s: got "zz"') },
    ]);
    expect([await found({ id: "7", s: "a", note: null }), await found({ id: "${row.id}" })]).toEqual([[], []]);
  });

  test("a misspelt format is found, in either form", async () => {
    const columns = { id: "mony", total: { format: "precent", places: 21 } };
    const found = await diagnosticsOf(
      project({ "manifest/a.yaml": { tools: { t: { text: "a", view: { table: true, columns } } } } }),
    );
    expect(found.map(({ hint }) => hint)).toEqual([
      expect.stringContaining("money"),
      expect.stringContaining("percent"),
      expect.stringContaining("20"),
    ]);
  });

  test("an internal tool can have no view", async () => {
    expect(await faults("table", { internal: true })).toEqual(["bad-view: no host can see an internal tool"]);
  });

  test("an action is checked against a tool in another file, also from the cache", async () => {
    const root = project({
      "manifest/a.yaml": "tools:\n  t:\n    text: a\n    view: { table: true, actions: { Go: { tool: clos } } }",
      "manifest/b.yaml": { tools: others },
    });
    const wanted = [{ file: "manifest/a.yaml", line: 4, column: 49, hint: 'Did you mean "close"?' }];
    expect([await diagnosticsOf(root), await diagnosticsOf(root)]).toMatchObject([wanted, wanted]);
  });

  test("the manifests in the docs have no faults", async () => {
    const blocks = blocksOf(readDoc("docs/views.md"), "yaml").map((block) => parse(block));
    const tools = Object.assign({}, ...blocks.map((block) => block.tools));
    expect(Object.keys(tools).length).toBeGreaterThan(3);
    expect(await faultsOf({ sources: { db: { sql: { url: "sqlite:a.db" } } }, tools })).toEqual([]);
  });
});

test("diff reports a changed view, and calls hiding a tool from the model a break", async () => {
  const [before, after] = [
    { t: { text: "a", view: "table" }, u: { text: "a" } },
    { t: { text: "a", view: { table: "rows" } }, u: { text: "a", viewOnly: true } },
  ].map((tools) => project({ "manifest/a.yaml": { tools } }));
  const { changes } = JSON.parse((await toolsheet(after, ["diff", before, "--json"])).stdout);
  expect(changes.filter(({ path }) => path.startsWith("view"))).toMatchObject([
    { name: "u", path: "viewOnly", breaking: true },
    { name: "t", path: "view", breaking: false },
  ]);
});

test("diff sees a changed format", async () => {
  const [before, after] = ["EUR", "USD"].map((currency) => {
    const view = { table: true, columns: { total: { format: "money", currency } } };
    return project({ "manifest/a.yaml": { tools: { t: { text: "a", view } } } });
  });
  const { changes } = JSON.parse((await toolsheet(after, ["diff", before, "--json"])).stdout);
  expect(changes).toMatchObject([{ name: "t", path: "view", breaking: false }]);
});

test("the editor schema knows views", () => {
  const validate = new Ajv({ strict: false }).compile(JSON.parse(readDoc("dist/manifest.schema.json")));
  const written = parse(readDoc("test/format-1/views/manifest/views.yaml"));
  expect([validate(written), validate.errors]).toEqual([true, null]);
  const formats = parse(readDoc("test/format-1/view-formats/manifest/views.yaml"));
  expect([validate(formats), validate.errors]).toEqual([true, null]);
  formats.tools.ledger.view.columns.id = "txt";
  expect(validate(formats)).toBe(false);
  written.tools.sales.view.chart = "donut";
  expect(validate(written)).toBe(false);
});
