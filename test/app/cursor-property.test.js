// Each kind of result is read to its end through cursors, at random limits, and every item must come exactly once.

import fc from "fast-check";
import { expect, test } from "vitest";
import { appOf } from "../support/app.js";
import { engines } from "../support/databases.js";
import { dataIn, nextCursorOf, pagesIn, readOn, resultsOf } from "../support/read-on.js";
import { mockServer } from "../support/servers.js";

const check = (numRuns, ...args) =>
  fc.assert(fc.asyncProperty(...args), { seed: Number(process.env.TOOLSHEET_SEED ?? 24), numRuns, endOnFailure: true });
const annotations = { readOnlyHint: true };
/** A notice counts against the limit only if it takes less than half of it. */
const limit = fc.integer({ min: 700, max: 2500 });
const lengthOf = ({ content }) => content.reduce((sum, { text }) => sum + text.length, 0);

/** Most items are short, and a few are longer than any limit. */
const lengths = (longest) =>
  fc.array(fc.oneof({ weight: 15, arbitrary: fc.nat(120) }, { weight: 1, arbitrary: fc.nat(longest) }), {
    maxLength: 70,
    size: "max",
  });
const rowsOf = (sizes) => sizes.map((size, n) => ({ n, kind: n % 7, text: "é".repeat(size) }));

async function readAll(manifest, result, handlers) {
  const server = { cursor: true, limits: { result } };
  const { call } = await appOf({ server, ...manifest }, handlers);
  const results = await readOn(resultsOf(call, "t"));
  expect(Math.max(...results.map(lengthOf))).toBeLessThanOrEqual(result);
  const cursors = results.slice(0, -1).map(nextCursorOf);
  for (const cursor of cursors) expect(cursor).toMatch(/^[a-z][\w-]+$/);
  return { results, longest: Math.max(0, ...cursors.map(({ length }) => length)) };
}

const numbersIn = (items) => items.map(({ n }) => n);
const csvNumbers = (results, key) =>
  pagesIn(results).flatMap((page) =>
    page.whole ? numbersIn(page.whole[key]) : [...page.matchAll(/^(\d+),/gm)].map(([, n]) => Number(n)),
  );
const under = (key, results) => dataIn(results).flatMap((page) => page[key]);

/** The ways to reshape a source's list, which is under `key`: a tool's keys, what it gives, and what it should. */
function shapesOf(key, binding) {
  const all = (results) => under(key, results);
  const direct = (more) => ({ t: { ...binding, ...more } });
  return {
    plain: [direct(), all, (rows) => rows],
    csv: [direct({ as: "csv" }), (results) => csvNumbers(results, key), numbersIn],
    bare: [direct({ select: `${key}[].n` }), (results) => dataIn(results).flat(), numbersIn],
    filter: [
      direct({ select: `{ ${key}: ${key}[?kind == \`2\`], truncated: truncated }` }),
      all,
      (rows) => rows.filter(({ kind }) => kind === 2),
    ],
    flatten: [
      direct({ select: `{ ${key}: ${key}[].[n, text][], more: truncated }` }),
      all,
      (rows) => rows.flatMap(({ n, text }) => [n, text]),
    ],
    twoLists: [
      direct({ select: `{ a: ${key}[].text, b: ${key}[?kind > \`3\`].n, truncated: truncated }` }),
      (results) => [under("a", results), under("b", results)],
      (rows) => [rows.map(({ text }) => text), numbersIn(rows.filter(({ kind }) => kind > 3))],
    ],
    computedFlag: [direct({ select: `{ ${key}: ${key}, isWhole: !truncated }` }), all, (rows) => rows],
    middleware: [direct({ middleware: ["copy.ts"] }), all, (rows) => rows],
    steps: [
      {
        t: { steps: { title: { text: "T" }, list: { call: { tool: "inner" } } } },
        inner: { ...binding, internal: true },
      },
      (results) => dataIn(results).flatMap(({ list }) => list[key]),
      (rows) => rows,
    ],
  };
}
const shape = fc.constantFrom(...Object.keys(shapesOf("", {})));
const handlers = { copy: async (call, next) => ({ ...(await next(call)) }) };

for (const engine of engines()) {
  engine.test(`rows of ${engine.name}`, async () => {
    const rows = rowsOf(
      fc.sample(fc.nat(120), { seed: 1, numRuns: 80 }).map((size, n) => (n % 31 === 9 ? 3000 : size)),
    );
    const values = rows.map(({ n, kind, text }) => `(${n}, ${kind}, '${text}')`);
    const { url } = await engine.create(
      `create table t (n integer, kind integer, text text); insert into t values ${values}`,
    );
    const runs = engine.name === "SQLite" ? 45 : 6;
    await check(
      runs,
      shape,
      limit,
      fc.integer({ min: 1, max: 90 }),
      fc.nat(80),
      async (name, result, maxRows, count) => {
        const sql = { source: "db", query: `select n, kind, text from t where n < ${count} order by n`, maxRows };
        const [tools, got, wanted] = shapesOf("rows", { sql })[name];
        const { results, longest } = await readAll({ sources: { db: { sql: { url } } }, tools }, result, handlers);
        expect(got(results)).toEqual(wanted(rows.slice(0, count)));
        expect(longest).toBeLessThanOrEqual(48);
      },
    );
  });
}

/** Each way of paging: its `next`, the first item of the page that a query asks for, and whether it is only counted. */
const APIS = {
  link: ["link", ({ at = 0 }) => +at],
  url: [{ url: "url" }, ({ at = 0 }) => +at],
  cursor: [{ cursor: "next", param: "at" }, ({ at = 0 }) => +at],
  offset: [{ offset: "at" }, ({ at = 0 }) => +at, true],
  fromZero: [{ page: "page" }, ({ page = 0 }, size) => page * size, true],
  fromOne: [{ page: "page" }, ({ page = 1 }, size) => (page - 1) * size, true],
};

test("an API's pages", async () => {
  let answer;
  const api = await mockServer((request, response) => {
    const [body, link] = answer(Object.fromEntries(new URL(request.url, api.url).searchParams));
    response.writeHead(200, { "content-type": "application/json", ...(link && { link: `<${link}>; rel=next` }) });
    response.end(JSON.stringify(body));
  });
  const [kinds, count] = [fc.constantFrom(...Object.keys(APIS)), fc.integer({ min: 1, max: 30 })];
  await check(120, kinds, shape, limit, lengths(3000), count, count, async (kind, name, result, sizes, size, max) => {
    const [rows, [next, startOf, isCounted]] = [rowsOf(sizes), APIS[kind]];
    answer = (query) => {
      const start = startOf(query, size);
      const after = start + size < rows.length ? start + size : undefined;
      const url = after && `/list?at=${after}`;
      return [{ data: rows.slice(start, start + size), next: after, url }, url];
    };
    const [tools, got, wanted] = shapesOf("items", {
      http: { source: "api", get: "/list", pages: { items: "data", next, max } },
    })[name];
    const { results, longest } = await readAll(
      { sources: { api: { http: { url: api.url } } }, tools },
      result,
      handlers,
    );
    expect(got(results)).toEqual(wanted(rows));
    if (isCounted) expect(longest).toBeLessThanOrEqual(48);
  });
});

test("a handler's list", async () => {
  const list = { type: "array", items: { type: "object" } };
  const closed = { properties: { total: { type: "integer" }, found: list }, additionalProperties: false };
  const flat = (results) => dataIn(results).flat();
  const structured = (key) => (results) => results.flatMap(({ structuredContent }) => structuredContent[key]);
  const inObject = (found) => ({ total: found.length, found });
  const forms = {
    bare: [{}, (rows) => rows, flat],
    object: [{}, inObject, (results) => under("found", results)],
    deep: [{}, (rows) => ({ tags: [], a: { rows } }), (results) => dataIn(results).flatMap(({ a }) => a.rows)],
    ownCursor: [{}, (rows) => ({ rows, nextCursor: null }), (results) => under("rows", results)],
    output: [{ output: closed }, inObject, structured("found")],
    wrapped: [{ output: list }, (rows) => rows, structured("result")],
    result: [{ output: closed }, (rows) => ({ content: [], structuredContent: inObject(rows) }), structured("found")],
  };
  await check(120, fc.constantFrom(...Object.keys(forms)), limit, lengths(3000), async (name, result, sizes) => {
    const [more, give, got] = forms[name];
    const rows = rowsOf(more.output ? sizes.map((size) => size % 200) : sizes);
    const tools = { t: { handler: "t.ts", annotations, ...more } };
    const { results, longest } = await readAll({ tools }, result, { t: () => give(rows) });
    expect(got(results)).toEqual(rows);
    expect(longest).toBeLessThanOrEqual(48);
  });
});

test("text", async () => {
  const run = fc.tuple(fc.constantFrom("a", "😀", "é\n", '"', "\r\n", "line of text\n"), fc.nat(900));
  const texts = fc.array(run, { minLength: 1 }).map((runs) => runs.map(([unit, count]) => unit.repeat(count)).join(""));
  const first = (results) => results.map(({ content }) => content[0].text);
  const forms = {
    plain: [(text) => text, first],
    bytes: [(text) => Buffer.from(text), first],
    blocks: [(text) => ({ content: [{ type: "text", text }] }), first],
    member: [(text) => ({ title: "", text }), (results) => dataIn(results).map(({ text }) => text)],
  };
  await check(80, fc.constantFrom(...Object.keys(forms)), limit, texts, async (name, result, text) => {
    const [give, got] = forms[name];
    const { results, longest } = await readAll({ tools: { t: { handler: "t.ts", annotations } } }, result, {
      t: () => give(text),
    });
    const pieces = got(results);
    expect(pieces.join("")).toBe(text);
    expect(pieces.filter((piece) => !piece.isWellFormed())).toEqual([]);
    expect(pieces.slice(0, -1).filter((piece) => piece.includes("\n") && !piece.endsWith("\n"))).toEqual([]);
    expect(longest).toBeLessThanOrEqual(48);
  });
});
