import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { describe, expect, test } from "vitest";
import { cursorCodec } from "../../src/app/cursor/codec.js";
import { diffManifests } from "../../src/tooling/diff/index.js";
import { accepting, appOf, callerWith, faultsOf, manifestOf, said } from "../support/app.js";
import { connectForTest, ERAS } from "../support/clients.js";
import { sqliteEngine } from "../support/databases.js";
import { filesOf, readDoc } from "../support/docs.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { CHECKOUT, project, toolsheet } from "../support/project.js";
import { dataIn, nextCursorOf, readOn, resultsOf } from "../support/read-on.js";
import { mockServer } from "../support/servers.js";

const [MOVED, REFUSED] = [/^error: The data has changed/, /^error: This cursor was altered/];
const READS = { annotations: { readOnlyHint: true } };
const numbers = (count) => Array.from({ length: count }, (_, n) => n);
const server = { name: "s", cursor: true, limits: { result: 700 } };

/** Serves `t` over ten rows, three at a time. */
async function desk(entry, { tools, handlers, ...manifest } = {}) {
  const db = await sqliteEngine().create(
    `create table t (n integer, pin text); insert into t values ${numbers(10).map((n) => `(${n}, 'p${n}')`)}`,
  );
  const sql = { source: "db", query: "select * from t order by n", maxRows: 3, ...entry?.sql };
  const sources = { db: { sql: { url: db.url } } };
  const { call } = await appOf({ server, sources, tools: { t: { ...entry, sql }, ...tools }, ...manifest }, handlers);
  const cursorOf = async (...args) => nextCursorOf((await call("t", ...args)).result);
  return { db, call, cursorOf, text: async (...args) => said(await call("t", ...args)) };
}

const handled = async (t, entry, manifest) =>
  (await appOf({ server, tools: { t: { handler: "t.ts", ...READS, ...entry } }, ...manifest }, { t })).call;

describe("a cursor", () => {
  test("is refused if any character is changed, or for other arguments, tools or callers", async () => {
    const input = { properties: { size: { type: "integer", default: 1 } } };
    const { call, cursorOf, text } = await desk({ input }, { tools: { other: { input, call: { tool: "t" } } } });
    const cursor = await cursorOf({});
    expect(JSON.parse(await text({ size: "1", cursor: ` ${cursor}\n` })).rows.map(({ n }) => n)).toEqual([3, 4, 5]);
    const altered = [...cursor].map(
      (was, at) => cursor.slice(0, at) + (was === "s" ? "c" : "s") + cursor.slice(at + 1),
    );
    for (const each of [...altered, cursor.slice(0, -1), `${cursor}A`, "c", "2"])
      expect(await text({ cursor: each })).toMatch(REFUSED);
    expect(await text({ size: 2, cursor })).toMatch(REFUSED);
    expect(await text({ cursor }, callerWith())).toMatch(REFUSED);
    expect(said(await call("other", { cursor }))).toMatch(REFUSED);
  });

  test("that anyone can make carries no link", () => {
    const position = { part: 0, skip: 0, characters: 0, start: { steps: [], drop: 0, link: "/admin" } };
    // With "c" as its secret, a private cursor has the key of the public ones.
    const made = cursorCodec("call", () => Buffer.from("c")).write(position);
    expect(cursorCodec("call", () => Buffer.from("c")).read(made)).toMatchObject(position);
    for (const cursor of [made, `c${made.slice(1)}`])
      expect(cursorCodec("call", () => Buffer.from("the key")).read(cursor)).toBeUndefined();
  });

  test("is the same whatever a masked field holds", async () => {
    for (const select of [undefined, "{ rows: rows[?n == `0`], truncated: truncated }"]) {
      const { db, cursorOf, text } = await desk({ mask: { fields: ["pin"] }, select });
      const cursor = await cursorOf({});
      await db.run("update t set pin = 'other'");
      expect(await cursorOf({})).toBe(cursor);
      expect(await text({ cursor })).toContain("nextCursor");
    }
  });
});

describe("when the data changes", () => {
  test.each([undefined, "{ rows: rows[?n == `0`], truncated: truncated }"])(
    "rows that move fail, under %s",
    async (select) => {
      const { db, cursorOf, text } = await desk({ select });
      const cursor = await cursorOf({});
      await db.run("insert into t values (50, '')");
      expect(await text({ cursor })).toContain("nextCursor");
      for (const change of ["insert into t values (-1, '')", "delete from t where n < 1", "delete from t"]) {
        await db.run(change);
        expect(await text({ cursor })).toMatch(MOVED);
      }
    },
  );

  test("an item is known by its id, and text by what came last", async () => {
    let value = numbers(99).map((id) => ({ id, age: 1 }));
    const call = await handled(() => value);
    const after = async (change) => {
      const cursor = nextCursorOf((await call("t", {})).result);
      value = change(value);
      return said(await call("t", { cursor }));
    };
    expect(await after((items) => items.map(({ id }) => ({ id, age: 2 })))).toContain('"age":2');
    expect(await after((items) => items.slice(1))).toMatch(MOVED);
    value = numbers(999).join("\n");
    expect(await after((text) => `${text}\nmore`)).toContain("nextCursor");
    expect(await after((text) => `new\n${text}`)).toMatch(MOVED);
    expect(await after(() => ({ other: [] }))).toMatch(MOVED);
  });
});

describe("a part never passes for the whole", () => {
  test("sorting or counting a cut list fails, and only the author is told of keys", async () => {
    for (const select of ["sort_by(rows, &n)", "{ rows: rows, n: length(rows) }"]) {
      const { text } = await desk({ select });
      expect(await text({})).toBe("error: The query gives more than the 3 rows that can be read. Ask for less.");
      expect(await text({}, { via: "author" })).toMatch(/\(sql.maxRows\).*`partial: true`/);
    }
  });

  test("a whole list can be sorted and counted on every page", async () => {
    const sql = { query: "select n, hex(zeroblob(99)) as text from t", maxRows: 10 };
    for (const rows of ["rows", "reverse(rows)"]) {
      const { call } = await desk({ sql, select: `{ rows: ${rows}, count: length(rows) }` });
      const pages = dataIn(await readOn(resultsOf(call, "t")));
      expect(pages.map(({ count }) => count)).toEqual([10, 10, 10, 10, 10].slice(0, Math.max(2, pages.length)));
      expect(pages.flatMap((page) => page.rows.map(({ n }) => n)).sort()).toEqual(numbers(10));
    }
  });

  test.each(["{ rows: rows, first: rows[0] }", "rows[1:]"])("a later page has no start for %s", async (select) => {
    const { cursorOf, text } = await desk({ select });
    expect(await text({ cursor: await cursorOf({}) })).toContain("needs the start of its list");
  });

  test("a cache that gives one page for another fails, and a last page's JSON says that it is a part", async () => {
    const [logged, cache] = [[], {}];
    const handlers = {
      cache: async (call, next) => (cache.value ??= await next(call)),
      log: async (call, next) => {
        const value = await next(call);
        logged.push(JSON.parse(JSON.stringify(value)).truncated);
        return value;
      },
    };
    const cached = await desk({ middleware: ["cache.ts"] }, { handlers });
    expect(await cached.text({ cursor: await cached.cursorOf({}) })).toContain("another page");
    await readOn(resultsOf((await desk({ middleware: ["log.ts"] }, { handlers })).call, "t"));
    expect(logged).toEqual([true, true, true, true]);
  });

  test("another tool gets no cursor, and no page", async () => {
    const handlers = { t: async (_, { call }) => (await call("long")).length, long: () => numbers(999) };
    const tools = { t: { handler: "t.ts", ...READS }, long: { handler: "long.ts", ...READS } };
    expect(said(await (await appOf({ server, tools }, handlers)).call("t", {}))).toBe("999");
  });

  test("a secret is not split between two pages", async () => {
    const KEY = "s3cret-".repeat(30);
    const written = { server, env: { KEY: { secret: true } }, tools: { t: { handler: "t.ts", ...READS } } };
    const root = project({
      "manifest/a.yaml": written,
      "t.ts": `export default () => ("x".repeat(400) + "${KEY}").repeat(4);`,
    });
    const client = await connectForTest(ERAS[1], root, { env: { KEY } });
    const results = await readOn((input) => client.callTool({ name: "t", arguments: input }));
    expect(results.map(({ content }) => content[0].text).join("")).toBe(`${"x".repeat(400)}[redacted]`.repeat(4));
  });
});

describe("an output", () => {
  const list = { type: "array", items: { type: "string" } };

  test.each(ERAS)("holds for every page, in %s", async (era) => {
    const run = { run: [process.execPath, "list.js"], parse: "lines", readOnly: true };
    const closed = { properties: { lines: list }, required: ["lines"], additionalProperties: false };
    const tools = {
      closed: { command: run, select: "{ lines: @ }", output: closed },
      composed: {
        command: run,
        select: "{ lines: @ }",
        output: { allOf: [{ type: "object", ...closed }] },
        portable: false,
      },
      inferred: { command: run, select: "{ lines: @ }", output: "infer" },
      wrapped: { command: run, output: "infer" },
    };
    const lines = numbers(150).map(String);
    const root = project({
      "manifest/a.yaml": { server, tools },
      "list.js": `console.log(${JSON.stringify(lines.join("\n"))})`,
    });
    const client = await connectForTest(era, root);
    for (const { name, outputSchema } of (await client.listTools()).tools) {
      expect(outputSchema.properties.nextCursor.type).toBe("string");
      // The official client checks each result against the schema.
      const results = await readOn((input) => client.callTool({ name, arguments: input }));
      const pages = results.map(({ structuredContent }) => structuredContent);
      expect([pages.length, pages[0].truncated, dataIn(results)]).toEqual([2, true, pages]);
      expect(pages.flatMap((page) => page.lines ?? page.result)).toEqual(lines);
    }
  });

  test("makes an item that is too long an error, with a way past it", async () => {
    const call = await handled(() => ["a", "b".repeat(900), "c"], { output: list });
    const failure = said(await call("t", { cursor: nextCursorOf((await call("t", {})).result) }));
    expect(failure).toMatch(/^error: The next item takes 904 characters, and a result can have 700\. /);
    expect(said(await call("t", { cursor: /nextCursor: (\S+)/.exec(failure)[1] }))).toBe('{"result":["c"]}');
  });

  test("keeps its two names for the cursor", async () => {
    const t = { text: "a", cursor: true, output: { properties: { nextCursor: {} } } };
    expect(await faultsOf({ tools: { t } })).toEqual([expect.stringContaining('has a "nextCursor" of its own')]);
    const call = await handled(() => ({ a: 1, nextCursor: null }), { output: { properties: { a: {} } } });
    expect(said(await call("t", {}))).toBe('{"a":1}');
  });
});

describe("an API", () => {
  async function apiOf(answer, next, more) {
    const api = await mockServer((request, response) => {
      const query = Object.fromEntries(new URL(request.url, api.url).searchParams);
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer(query)));
    });
    const http = { source: "api", get: "/list", pages: { items: "data", next, ...more } };
    return { api, manifest: { server, sources: { api: { http: { url: api.url } } }, tools: { t: { http } } } };
  }
  const pageAt = (at) => numbers(5).map((n) => ({ id: at + n, text: "x".repeat(60) }));
  const linked = ({ at = 0 }) => ({ data: pageAt(+at), url: +at < 15 ? `/list?at=${+at + 5}&token=hidden` : null });

  test("is led on by its own link, which the caller cannot read", async () => {
    const { api, manifest } = await apiOf(linked, { url: "url" }, { max: 5 });
    const results = await readOn(resultsOf((await appOf(manifest)).call, "t"));
    expect([results.length, api.requests.length]).toEqual([4, 4]);
    expect(Buffer.from(nextCursorOf(results[0]).slice(1), "base64url").toString()).not.toContain("hidden");
  });

  test("that answers a number past the end with its last page gives that once", async () => {
    const { manifest } = await apiOf(
      ({ page = 1 }) => ({ data: pageAt(Math.min(page - 1, 2) * 5) }),
      { page: "page" },
      { max: 5 },
    );
    const pages = dataIn(await readOn(resultsOf((await appOf(manifest)).call, "t")));
    expect([pages.flatMap(({ items }) => items.map(({ id }) => id)), pages.at(-1).truncated]).toEqual([
      numbers(15),
      false,
    ]);
  });

  test("whose feed has no more items is not read for ever", async () => {
    const { manifest } = await apiOf(({ at = 0 }) => ({ data: +at === 0 ? [1] : [], next: +at + 1 }), {
      cursor: "next",
      param: "at",
    });
    const pages = dataIn(await readOn(resultsOf((await appOf(manifest)).call, "t")));
    expect(pages).toEqual([expect.objectContaining({ items: [1] }), { items: [], truncated: true }]);
  });

  test("goes on in another process: with the same cache or state key, and for a count, with neither", async () => {
    const { manifest } = await apiOf(linked, { url: "url" }, { max: 5 });
    manifest.tools.text = { text: "line\n".repeat(200) };
    const root = project({ "manifest/a.yaml": manifest });
    const call = async (env, ...args) =>
      JSON.parse((await toolsheet(root, ["call", "--json", ...args], { env })).stdout);
    const goesOn = async (name, first, second) =>
      !(await call(second, name, `cursor=${nextCursorOf(await call(first, name))}`)).isError;
    const [here, there] = [{ TOOLSHEET_CACHE: project() }, { TOOLSHEET_CACHE: project() }];
    const key = { TOOLSHEET_STATE_KEY: "k".repeat(32) };
    expect([
      await goesOn("t", here, here),
      await goesOn("t", here, there),
      await goesOn("t", { ...here, ...key }, { ...there, ...key }),
      await goesOn("text", here, there),
    ]).toEqual([true, false, true, true]);
  });
});

test("a view gets all that was read for its page", async () => {
  const { call } = await desk({ as: "csv", view: "table" });
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
  const tables = (await readOn(resultsOf(call, "t", { capabilities }))).map(({ _meta }) => _meta["toolsheet/rows"]);
  expect([...new Set(tables.flatMap(({ rows }) => rows.map(({ n }) => n)))]).toEqual(numbers(10));
  expect(tables.map(({ resumed = false }) => resumed)).toEqual([false, true, true, true]);
  expect([tables[0].truncated, tables.at(-1).truncated]).toEqual([true, false]);
});

test("a step's rows keep their place through a question", async () => {
  const steps = { list: { call: { tool: "t" } }, ask: { call: { tool: "asks" } } };
  const tools = { both: { steps, select: "list" }, asks: { text: "a", confirm: "Sure?" } };
  const { call } = await desk({}, { tools });
  const results = await readOn(async (input) => ({ content: [{ text: await accepting(call, "both", input) }] }));
  expect(dataIn(results).flatMap(({ rows }) => rows.map(({ n }) => n))).toEqual(numbers(10));
});

test("a task gives a page", async () => {
  const { call, app } = await appOf({ server, tools: { t: { text: "line\n".repeat(200), task: "required" } } });
  const requester = { capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
  const results = await readOn(async (input) => {
    const { taskId } = (await call("t", input, requester)).result;
    const get = async () => (await app.request("tasks/get", { taskId }, requester)).result.result;
    await expect.poll(get, { timeout: 60_000 }).toBeDefined();
    return get();
  });
  expect([results.length, results.map(({ content }) => content[0].text).join("")]).toEqual([2, "line\n".repeat(200)]);
});

test("diff finds it breaking to take the argument away", async () => {
  const [off, on] = await Promise.all(
    [false, true].map((cursor) => manifestOf({ tools: { t: { text: "a", cursor } } })),
  );
  expect(diffManifests(off, on)).toMatchObject([{ path: "input.cursor", breaking: false }]);
  expect(diffManifests(on, off)).toMatchObject([{ path: "input.cursor", breaking: true }]);
});

test("the format's fixture goes on from a stored cursor, over canned rows", async () => {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1/cursor"), root, { recursive: true });
  expect(await toolsheet(root, ["test"])).toMatchObject({ status: 0, stdout: expect.stringContaining("2 passed") });
});

corpusTest("a client that knows only the tool list and the notices reads all that the recipe serves", async () => {
  const recipe = readDoc("docs/how-to/large-results.md");
  const diff = numbers(13_000)
    .map((n) => `+ ${String(n).padStart(47, "é")}\n`)
    .join("");
  const root = project({ ...filesOf(recipe), "release.diff": diff });
  const script = readFileSync(corpusPath("databases/chinook-sqlite.sql"), "utf8");
  new Sqlite(join(root, "chinook.db")).exec(`pragma synchronous = off; ${script}`);
  const client = await connectForTest(ERAS[0], root);

  const read = {};
  for (const { name, inputSchema } of (await client.listTools()).tools) {
    const [argument] = Object.entries(inputSchema.properties).find(([, { description }]) =>
      /nextCursor/.test(description),
    );
    for (const fields of name === "changes" ? [undefined] : [["TrackId", "Name"], undefined]) {
      const results = await readOn(({ cursor }) =>
        client.callTool({ name, arguments: { fields, [argument]: cursor } }),
      );
      const sizes = results.map(({ content }) => content.reduce((sum, { text }) => sum + text.length, 0));
      expect(Math.max(...sizes)).toBeLessThanOrEqual(50_000);
      const total = sizes.reduce((sum, size) => sum + size).toLocaleString("en-US");
      const row = [`\`${name}\``, fields?.join(", ") ?? "", sizes.length, total];
      expect.soft(recipe).toMatch(new RegExp(`${row.join(" +\\| ")} `));
      read[name] = results.map(({ content }) => content[0].text);
    }
  }
  const ids = numbers(3503).map((n) => n + 1);
  expect(read.tracks.flatMap((text) => JSON.parse(text).rows.map(({ TrackId }) => TrackId))).toEqual(ids);
  expect(read.tracks_csv.join("").match(/^\d+/gm).map(Number)).toEqual(ids);
  expect([diff.length, read.changes.join("") === diff]).toEqual([650_000, true]);
});
