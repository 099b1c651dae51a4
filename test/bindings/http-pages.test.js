import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { authorsAppOf, callerWith, faultsOf, said } from "../support/app.js";
import { serveTools } from "../support/clients.js";
import { CHECKOUT, project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const ALL = Array.from({ length: 7 }, (_, index) => ({ id: `c${index}` }));
const WHOLE = { items: ALL, truncated: false };
const from = (start) => ALL.slice(start, start + 3);
const LINK = { get: "/items", pages: { next: "link" } };

/** `answer` gets a request's query and the request, and gives `[body, headers, status]`, or nothing to hang. */
async function apiOf(answer) {
  const api = await mockServer((request, response) => {
    const query = Object.fromEntries(new URL(request.url, api.url).searchParams);
    const given = answer(query, { ...request, origin: api.url });
    if (!given) return;
    const [body, headers, status = 200] = given;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  });
  return api;
}

/** Serves the tool `t`. `run` gives its data, or its error as text. */
async function served(answer, http, entry = {}, { tools, ...manifest } = {}) {
  const api = await apiOf(answer);
  const t = { description: "T.", http: { source: "api", ...http }, ...entry };
  const sources = { api: { http: { url: `${api.url}/v1` } } };
  const { call, app } = await authorsAppOf({ sources, tools: { t, ...tools }, ...manifest });
  const run = async (name = "t", input = {}, requester = {}) => {
    const text = said(await call(name, input, requester));
    return text.startsWith("error: ") ? text : JSON.parse(text);
  };
  return { ...api, app, run, urls: () => api.requests.map(({ url }) => url) };
}
const outcomeOf = async (...args) => (await served(...args)).run();

const linked = ({ at = 0 }) => [from(+at), +at + 3 < ALL.length && { link: `<?at=${+at + 3}>; rel=next` }];
const endless = ({ at = 0 }) => [[{ id: +at, pin: 1, text: '"é"'.repeat(5) }], { link: `<?at=${+at + 1}>; rel=next` }];

describe("the forms of next", () => {
  test("GitHub's Link header leads outside the base path, with each credential sent once", async () => {
    const api = await apiOf(({ page = 1 }, { origin }) => {
      const to = (number, rel) => `<${origin}/repositories/1/issues?labels=a,b&page=${number}&v=1>; ${rel}`;
      const links = [to(1, 'title="a, <b>; rel=next"; rel="prev"'), page < 3 && to(+page + 1, 'rel="next"')];
      return [from((page - 1) * 3), { link: [...links, to(3, 'rel="last"')].filter(Boolean).join(", ") }];
    });
    const http = { url: `${api.url}/repos`, query: { v: 1, key: "${env.KEY}" }, headers: { "x-key": "${env.KEY}" } };
    const { json } = await serveTools(
      { t: { http: { source: "api", ...LINK, query: { state: "open", sig: "${env.KEY}" } } } },
      { env: { KEY: { secret: true } }, sources: { api: { http } } },
      { KEY: "key-12345" },
    );
    expect(await json("t")).toEqual(WHOLE);
    expect(api.requests[2]).toMatchObject({
      url: "/repositories/1/issues?labels=a,b&page=3&v=1&key=key-12345&sig=key-12345",
      headers: { "x-key": "key-12345" },
    });
  });

  test("Graph's nextLink is sent as it came, past an empty page", async () => {
    const { run, urls } = await served(
      ({ $skiptoken: token }, { origin }) => {
        const link = (next) => ({ "@odata.nextLink": `${origin}/v1/users?$skiptoken=X%27${next}%27` });
        return [{ "X'1'": { value: [], ...link(2) }, "X'2'": { value: [2] } }[token] ?? { value: [1], ...link(1) }];
      },
      { get: "/users", pages: { items: "value", next: { url: "@odata.nextLink" } } },
    );
    expect([await run(), urls()[1]]).toEqual([{ items: [1, 2], truncated: false }, "/v1/users?$skiptoken=X%271%27"]);
  });

  test("Stripe's cursor is the last id, and has_more saves a request", async () => {
    const stripe = ({ starting_after: after }) => {
      const start = ALL.findIndex(({ id }) => id === after) + 1;
      return [{ data: from(start), has_more: start + 3 < ALL.length }];
    };
    const pages = { items: "data", next: { cursor: "data[-1].id", param: "starting_after" } };
    for (const [hasMore, requests] of [
      ["has_more", 3],
      [undefined, 4],
    ]) {
      const { run, urls } = await served(stripe, { get: "/c", pages: { ...pages, hasMore } });
      expect([await run(), urls().length]).toEqual([WHOLE, requests]);
    }
    expect(await outcomeOf(stripe, { get: "/c", pages: { ...pages, hasMore: "more" } })).toContain("(pages.hasMore)");
  });

  test("Slack's empty cursor ends the list, and its error with status 200 is not an empty list", async () => {
    const http = {
      get: "/u",
      pages: { items: "members", next: { cursor: "response_metadata.next_cursor", param: "cursor" } },
    };
    const slack = ({ cursor }) => [
      { members: [cursor ?? 1], response_metadata: { next_cursor: cursor ? "" : "a+b=" } },
    ];
    expect(await outcomeOf(slack, http)).toEqual({ items: [1, "a+b="], truncated: false });
    expect(
      await outcomeOf((query) => (query.cursor ? [{ ok: false, error: "invalid_cursor" }] : slack(query)), http),
    ).toMatch(/^error: .*no list at members.*invalid_cursor/);
  });

  test.each([
    [{ body: { q: "x" } }, "start_cursor", "/v1/s", '{"q":"x","start_cursor":5}'],
    [{ body: { variables: { n: 1 } } }, "variables.after", "/v1/s", '{"variables":{"n":1,"after":5}}'],
    [{ body: { q: "x" } }, "query.after", "/v1/s?after=5", '{"q":"x"}'],
    [{ form: { q: "x" } }, "cursor", "/v1/s", "q=x&cursor=5"],
  ])("a POST with %j sends %s in its place", async (payload, param, url, body) => {
    const replies = [
      { results: [1], next: 5 },
      { results: [2], next: null },
    ];
    const pages = { items: "results", next: { cursor: "next", param } };
    const { run, requests } = await served(() => [replies.shift()], { post: "/s", ...payload, pages });
    expect(await run()).toEqual({ items: [1, 2], truncated: false });
    expect(requests[1]).toMatchObject({ method: "POST", url, body });
  });

  test.each([
    ["offsets from 0", { offset: "n" }, {}, ({ n = 0 }) => [from(+n)]],
    ["offsets from 1", { offset: "n" }, { query: { n: 1 } }, ({ n }) => [from(n - 1)]],
    [
      "lists that a filter picks",
      { offset: "n" },
      { items: "[?is == 'b'].list | [0]" },
      ({ n = 0 }) => [[{ is: "b", list: from(+n) }]],
    ],
    ["pages from 0", { page: "n" }, {}, ({ n = 0 }) => [from(n * 3)]],
    ["pages from 1", { page: "n" }, {}, ({ n = 1 }) => [from((n - 1) * 3)]],
    ["pages from a written 0", { page: "n" }, { query: { n: 0 } }, ({ n }) => [from(n * 3)]],
    ["pages that clamp", { page: "n" }, { query: { n: 1 } }, ({ n }) => [from((Math.min(n, 3) - 1) * 3)]],
    ["pages that end in 404", { page: "n" }, { ok: [404] }, ({ n = 0 }) => (n > 2 ? [{}, {}, 404] : [from(n * 3)])],
  ])("%s give each item once", async (_, next, { items, ...rest }, answer) => {
    expect(await outcomeOf(answer, { get: "/i", ...rest, pages: { items, next } })).toEqual(WHOLE);
    expect(await outcomeOf(answer, { get: "/i", ...rest, pages: { items, next, max: 7 } })).toEqual(WHOLE);
    expect(await outcomeOf(answer, { get: "/i", ...rest, pages: { items, next, max: 6 } })).toEqual({
      items: ALL.slice(0, 6),
      truncated: true,
    });
  });
});

describe("a part is never given as the whole", () => {
  test("a link to another origin is not followed", async () => {
    const other = await apiOf(() => [[2]]);
    for (const target of [other.url, other.url.replace("http:", "")])
      expect(await outcomeOf(() => [[1], { link: `<${target}/x>; rel="next"` }], LINK)).toMatch(
        /another origin.*source's `url`.*next: \{ page/,
      );
    expect(other.requests).toEqual([]);
  });

  test("without `pages`, a tool with a cursor says that the API has another page", async () => {
    const api = await apiOf(({ page }, { origin }) => {
      const link = page
        ? `<${origin}/i?page=1>; rel="prev"`
        : `<${origin}/i?page=2>; rel="next",<${origin}/i?page=2>; rel="last"`;
      return [from(page ? 3 : 0), { link }];
    });
    const input = { properties: { page: { type: "integer" } } };
    const plain = { input, http: { source: "api", get: "/i", query: { page: "${input.page}" } } };
    const list = { ...plain, cursor: true, fields: true };
    const tools = {
      plain,
      list,
      csv: { ...list, as: "csv" },
      first: { cursor: true, http: { source: "api", get: "/i", partial: true }, select: "[0]" },
    };
    const { call } = await authorsAppOf({ sources: { api: { http: { url: api.url } } }, tools });
    const textsOf = async (...args) => (await call(...args)).result.content.map(({ text }) => text);
    const notice = expect.stringContaining("only one page of the API's list");
    expect(await textsOf("list", { fields: ["id"] })).toEqual([JSON.stringify(from(0)), notice]);
    expect(await textsOf("csv", {})).toEqual([expect.stringContaining("c2"), notice]);
    expect(await textsOf("list", { page: 2 })).toEqual([JSON.stringify(from(3))]);
    expect(await textsOf("plain", {})).toEqual([JSON.stringify(from(0))]);
    expect(await textsOf("first", {})).toEqual(['{"id":"c0"}']);
  });

  test("an API that goes round in circles is left", async () => {
    const cursor = { get: "/i", pages: { items: "d", next: { cursor: "c", param: "c" } } };
    let count = 0;
    expect(await outcomeOf(() => [{ d: [++count], c: "same" }], cursor)).toEqual({ items: [1, 2], truncated: true });
    expect(await outcomeOf(() => [{ d: [1], c: ++count }], cursor)).toEqual({ items: [1], truncated: true });
    expect(await outcomeOf(() => [{ d: [], c: ++count }], cursor)).toEqual({ items: [], truncated: true });
    expect(await outcomeOf(({ c }) => [{ d: c ? [] : [1], c: "end" }], cursor)).toEqual({
      items: [1],
      truncated: false,
    });
    for (const next of [{ page: "ignored" }, { offset: "ignored" }])
      expect(await outcomeOf(() => [[1, 2]], { get: "/i", pages: { next } })).toEqual({
        items: [1, 2],
        truncated: true,
      });
  });

  test("a promised page that fails fails the call, and a write says that it ran", async () => {
    const failing = (status) => (query) => (query.at ? [{}, {}, status] : linked(query));
    const worded = { ...LINK, ok: [410], errors: { 404: "No such list.", 403: "Not yours." } };
    for (const status of [404, 410, 500])
      expect(await outcomeOf(failing(status), worded)).toContain(`answered ${status}`);
    expect(await outcomeOf(failing(403), worded)).toBe("error: Not yours.");
    expect(await outcomeOf(() => [{}, {}, 404], worded)).toBe("error: No such list.");
    expect(await outcomeOf(() => [{}, {}, 410], worded)).toEqual({ items: [], truncated: false });
    expect(await outcomeOf(failing(400), { post: "/i", pages: LINK.pages })).toContain("The tool itself ran");
  });

  test("reading stops within each limit", async () => {
    for (const entry of [{}, { mask: { fields: ["pin"] } }]) {
      const { run, requests } = await served(endless, LINK, { limits: { result: 1000 }, ...entry });
      const value = await run();
      expect([value.truncated, requests.length]).toEqual([true, 20]);
      expect(JSON.stringify(value).length).toBeGreaterThan(900);
      expect(value.items[0].pin).toBe(entry.mask ? "[masked]" : 1);
    }
    for (const select of [undefined, "{all: items, truncated: truncated}"])
      expect(await outcomeOf(endless, LINK, { limits: { response: 2000 }, select })).toMatchObject({ truncated: true });
    expect(await outcomeOf(endless, LINK, { limits: { result: 50 } })).toContain("first item alone");
    expect(await outcomeOf((query) => !query.at && linked(query), LINK, { timeout: "3s" })).toEqual({
      items: from(0),
      truncated: true,
    });
  });

  test("pages that are alike by chance, or a promised page with no body, do not pass for the end", async () => {
    const levels = ({ at = 0 }) => [[..."abbbbbc"].slice(+at, +at + 2)];
    expect(await outcomeOf(levels, { get: "/", pages: { next: { offset: "at" } } })).toEqual({
      items: [..."abbb"],
      truncated: true,
    });
    const clamped = ({ at = 0 }) => [[..."abcdefghij"].slice(Math.min(at, 5), Math.min(at, 5) + 5)];
    expect((await outcomeOf(clamped, { get: "/", pages: { next: { offset: "at" } } })).truncated).toBe(false);
    const daily = ({ n }) => [n > 4 ? [] : (n > 1 ? [1, 2] : [3]).map((id) => ({ id, day: n }))];
    const byDay = await outcomeOf(daily, { get: "/", query: { n: 1 }, pages: { next: { page: "n" } } });
    expect(byDay.truncated).toBe(true);
    const pages = { items: "data", hasMore: "more", next: { cursor: "next", param: "at" } };
    const vanishing = ({ at }) => (at ? ["", {}, 204] : [{ data: [1], more: true, next: "x" }]);
    expect(await outcomeOf(vanishing, { get: "/", pages })).toEqual({ items: [1], truncated: true });
  });

  test("a page that a cursor led to is not empty because its body is", async () => {
    const http = { get: "/", pages: { items: "d", next: { cursor: "next", param: "at" } } };
    const endingWith = (...last) => outcomeOf(({ at }) => (at ? last : [{ d: [1], next: "x" }]), http);
    for (const body of ["", null]) expect(await endingWith(body)).toMatch(/^error: .*page 2 .*with nothing/);
    for (const last of [[{}], ["", {}, 204], [{ d: [], text: "Done." }]])
      expect(await endingWith(...last)).toEqual({ items: [1], truncated: false });
  });

  test.each([
    ["next_cusor", { next_cursor: "x" }, "next_cursor"],
    ["mata.next", { meta: { next: "x" } }, "meta"],
    ["@odata.nextLnk", { "@odata.nextLink": "x" }, "@odata.nextLink"],
    ['meta."next-pgae"', { meta: { "next-page": "x" } }, "next-page"],
    ["@odata.nextLink", { "@odata.deltaLink": "x" }],
    ["meta.next_page", { meta: { per_page: 5 } }],
    ["meta.next", {}],
    ["not_null(next)", { text: "x" }],
  ])("the cursor %s, absent from %j, is a near miss of %s", async (cursor, rest, meant) => {
    const pages = { items: "d", next: { cursor, param: "c" } };
    expect(await outcomeOf(() => [{ d: [1], ...rest }], { get: "/", pages })).toEqual(
      meant ? expect.stringContaining(`but it has "${meant}"`) : { items: [1], truncated: false },
    );
  });

  test("a cursor whose key is spelt in another style is an error, and not the end", async () => {
    const pages = { items: "d", next: { cursor: "meta.nextCursor", param: "c" } };
    const given = (meta) => outcomeOf(() => [{ d: [1], meta }], { get: "/", pages });
    expect(await given({ next_cursor: "x" })).toContain('has no "nextCursor" (pages.next), but it has "next_cursor"');
    expect(await given({ prevCursor: "x" })).toEqual({ items: [1], truncated: false });
  });

  test("a path can end a list at a cursor of 0, and tell an error with status 200 from an empty page", async () => {
    const pages = {
      items: "success && (result || `[]`)",
      hasMore: "next != `0`",
      next: { cursor: "next", param: "at" },
    };
    const endingWith =
      (last) =>
      ({ at }) => [at ? { result: null, next: 0, ...last } : { success: true, result: [1], next: 7 }];
    expect(await outcomeOf(endingWith({ success: true }), { get: "/", pages })).toEqual({
      items: [1],
      truncated: false,
    });
    expect(await outcomeOf(endingWith({ success: false }), { get: "/", pages })).toContain("has no list");
  });

  test("a select, a step or a calling tool cannot hide that items are missing", async () => {
    const http = { ...LINK, pages: { next: "link", max: 4 } };
    const HIDDEN = /^error: .*after the 4 items that could be read( \(pages\.max\))?\. Ask for less/;
    for (const select of ["length(items)", "items[].truncated", "items[-1]", "items[5]", "items[?@ != $input]"])
      expect(await outcomeOf(linked, http, { select })).toMatch(HIDDEN);
    expect(await outcomeOf(linked, http, { select: "items[1]" })).toEqual(ALL[1]);
    expect(await outcomeOf(linked, LINK, { select: "length(items)" })).toBe(7);

    const [step, call] = [{ http: { source: "api", ...http } }, { tool: "t" }];
    const tools = {
      step: { description: "T.", steps: { list: step }, select: "list.items" },
      aware: {
        description: "T.",
        steps: { list: { http: { ...step.http, partial: true }, select: "[length(items), truncated]" } },
      },
      relay: { description: "T.", call },
      count: { description: "T.", call, select: "length(items)" },
      called: { description: "T.", steps: { list: { call } }, select: "list.items" },
      counted: { description: "T.", steps: { list: { call, select: "length(items)" } } },
      above: { description: "T.", call: { tool: "called" }, select: "length(@)" },
      heeded: {
        description: "T.",
        steps: { list: { call: { ...call, partial: true }, select: "[length(items), truncated]" } },
      },
    };
    const { run } = await served(linked, http, {}, { tools });
    for (const name of ["step", "count", "called", "counted", "above"]) expect(await run(name), name).toMatch(HIDDEN);
    for (const name of ["aware", "heeded"]) expect(await run(name), name).toEqual({ list: [4, true] });
    expect((await run("relay")).truncated).toBe(true);
  });
});

describe("ok, errors and full", () => {
  const byStatus = ({ s }) => [{ pin: 1 }, { location: "/next" }, +s];
  const STATUS = { query: { s: "${input.s}" } };
  const input = { required: ["s"], properties: { s: { type: "integer" } } };

  test("a status is accepted or worded, and a write that may have run says so", async () => {
    const errors = { 409: "Taken: ${input.s}.", 500: "Broken." };
    const http = { post: "/", ...STATUS, ok: [404, 302], errors, full: true };
    const { run, requests } = await served(byStatus, http, { input }, { server: { maskErrors: true } });
    expect(await run("t", { s: 404 })).toMatchObject({ status: 404, body: { pin: 1 } });
    expect(await run("t", { s: 302 })).toMatchObject({ status: 302, headers: { location: "/next" } });
    expect(await run("t", { s: 204 })).toMatchObject({ status: 204, body: null });
    expect(await run("t", { s: 409 })).toBe("error: Taken: 409.");
    expect(await run("t", { s: 500 })).toMatch(/^error: Broken.\nThe tool may have run/);
    expect(requests).toHaveLength(5);
  });

  test("an accepted body is whole, or an error", async () => {
    const long = () => ["x".repeat(5000), {}, 404];
    expect(await outcomeOf(long, { get: "/", ok: [404] }, { limits: { response: 1000 } })).toContain("limits.response");
  });

  test("full gives no credential, and does not carry text past a mask", async () => {
    const hidden = ["set-cookie", "authorization", "x-api-key", "x-auth-token", "x-subject-token", "x-session-id"];
    const shown = { etag: "1", "x-next-page-token": "2", "x-ratelimit-remaining-tokens": "3" };
    const headers = { ...Object.fromEntries(hidden.map((name) => [name, "hush"])), ...shown };
    const mask = { fields: ["pin"] };
    const value = await outcomeOf(() => [{ pin: 1 }, headers], { get: "/", full: true }, { mask });
    expect(value).toMatchObject({ status: 200, headers: shown, body: { pin: "[masked]" } });
    expect(JSON.stringify(value)).not.toContain("hush");

    const text = () => ["pin=1", { "content-type": "text/plain" }];
    const { run } = await served(text, { get: "/", full: true }, { mask });
    expect(await run("t", {}, callerWith())).toContain("not JSON");
    expect(await outcomeOf(text, { get: "/", full: true })).toMatchObject({ body: "pin=1" });
  });

  test("a resource's 404 is not found unless it is accepted", async () => {
    const resource = (name, rest) => ({
      uri: `x://${name}`,
      description: "R.",
      http: { source: "api", get: "/", ...rest },
    });
    const resources = { a: resource("a", { errors: { 404: "Gone." } }), b: resource("b", { ok: [404] }) };
    const { app } = await served(() => [{ a: 1 }, {}, 404], { get: "/" }, {}, { resources });
    const read = (uri) => app.request("resources/read", { uri }, {});
    expect((await read("x://a")).message).toMatch(/not found|no resource/i);
    expect((await read("x://b")).result.contents[0].text).toBe('{"a":1}');
  });
});

test.each([
  [{ pages: { next: { cursor: "c" } } }, "not a way to find the next page"],
  [{ pages: { next: { page: "p", offset: "o" } } }, "not a way to find the next page"],
  [{ pages: { next: { url: "meta.next-page[" } } }, "bad-select"],
  [{ pages: { next: { page: "body.p" } } }, "has no body"],
  [{ get: "http://127.0.0.1:9/?p=1", pages: { next: { page: "p" } } }, "cannot be in the path"],
  [{ pages: { items: "data[?open]", next: { offset: "o" } } }, "a filter here would hide"],
  [{ pages: { next: "link" }, full: true }, "cannot go together"],
  [{ ok: [404], errors: { 404: "No." } }, "in ok too"],
  [{ errors: { 200: "No." } }, "200"],
  [{ errors: { 404: "${input.nothing}" } }, "names no input"],
])("%j is a load error", async (http, message) => {
  const t = { description: "T.", http: { get: "http://127.0.0.1:9/", ...http } };
  expect(await faultsOf({ tools: { t } })).toEqual([expect.stringContaining(message)]);
});

test("canned replies stand in for each page", async () => {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1/http"), root, { recursive: true });
  expect((await toolsheet(root, ["test"])).stdout).toContain("7 passed, 0 failed");
});
