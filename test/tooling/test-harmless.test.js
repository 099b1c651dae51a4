// `toolsheet test` harms nothing by default, and records what the sources answer.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { engines, sqliteEngine } from "../support/databases.js";
import { BIN, project, toolsheet, write } from "../support/project.js";
import { mockServer } from "../support/servers.js";

/** The problems of each test, by its entry's name. */
async function problemsIn(root, args = [], env = {}) {
  const { stdout, stderr } = await toolsheet(root, ["test", "--json", ...args], { env });
  expect(stdout, stderr).not.toBe("");
  return Object.fromEntries(JSON.parse(stdout).results.map(({ entry, problems }) => [entry, problems.join("\n")]));
}
const tested = (tool, it = {}) => ({ ...tool, tests: { it } });

test("a write with no canned reply fails its test unsent, unless it is live, and SQL is undone either way", async () => {
  const [api, db] = [
    await mockServer((_, response) => response.end()),
    await sqliteEngine().create("create table t (a); insert into t values (1)"),
  ];
  const touch = (file) => ({ command: { run: [process.execPath, "touch.cjs", file] } });
  const script = { "touch.cjs": 'require("node:fs").writeFileSync(process.argv[2], "");' };
  const other = project({ ...script, "manifest/a.yaml": { tools: { touch: touch("mcp"), look: { text: "seen" } } } });
  const remove = { http: { source: "api", delete: "/1" } };
  const tools = {
    request: tested(remove),
    expected: tested(remove, { error: "" }),
    caught: tested({ handler: "h.js" }),
    program: tested(touch("ran")),
    server: tested({ mcp: { source: "other", tool: "touch" } }),
    look: tested({ mcp: { source: "other" } }),
    get: tested({ http: { source: "api", get: "/get" } }),
    search: tested({ http: { source: "api", post: "/search" }, annotations: { readOnlyHint: true } }),
    meant: tested({ http: { source: "api", put: "/meant" } }, { live: true }),
    sql: tested({ sql: { source: "db", write: true, query: "delete from t" } }, { expect: { changes: 1 } }),
  };
  const sources = {
    api: { http: { url: api.url } },
    db: { sql: { url: db.url } },
    other: { mcp: { command: [process.execPath, BIN, "serve", "--root", other] } },
  };
  const handler =
    'export default (_, { sources }) => sources.api.fetch("/2", { method: "POST" }).then(() => 1, () => 0);';
  const root = project({ ...script, "manifest/a.yaml": { sources, tools }, "h.js": handler });
  const done = async () => [
    api.requests
      .splice(0)
      .map(({ url }) => url)
      .join(" "),
    existsSync(join(root, "ran")),
    existsSync(join(other, "mcp")),
    await db.query("select a from t"),
  ];
  const refused = expect.stringMatching(/not sent.*`repl.*`live: true`.*`test --live`/);
  const passing = { look: "", get: "", search: "", meant: "", sql: "" };
  const writers = { request: refused, expected: refused, caught: refused, program: refused, server: refused };
  expect([await problemsIn(root), await done()]).toEqual([
    { ...writers, ...passing },
    ["/get /search /meant", false, false, [{ a: 1 }]],
  ]);
  await problemsIn(root, ["--live"]);
  expect(await done()).toEqual(["/1 /1 /2 /get /search /meant", true, true, [{ a: 1 }]]);
});

test("an empty object, and an answer that nothing asks for, are checks that can fail", async () => {
  const tools = {
    errors: tested({ text: '{"errors":{"a":1}}' }, { expect: { errors: {} } }),
    none: tested({ text: '{"errors":{}}' }, { expect: { errors: {} } }),
    confirm: tested({ text: "a" }, { confirm: false }),
    answer: tested({ text: "a" }, { answers: { meal: "accept" } }),
  };
  expect(await problemsIn(project({ "manifest/a.yaml": { tools } }))).toEqual({
    errors: expect.stringContaining("errors: expected {}"),
    none: "",
    confirm: "confirm: nothing asked for this answer.",
    answer: "answers.meal: nothing asked for this answer.",
  });
});

test("a recorded test passes with no network and no credentials, and its file keeps its layout", async () => {
  const json = { "content-type": "application/json", "set-cookie": "id=cookie-value" };
  const api = await mockServer(({ url, headers }, response) => {
    if (url === "/logo")
      return response.writeHead(200, { "content-type": "image/png" }).end(Buffer.from([137, 0, 255]));
    if (url === "/gone") return response.writeHead(404, json).end('{"error":"ada@example.com has left"}');
    if (url === "/long") return response.writeHead(200, json).end('{"id":9007199254740993}');
    if (url === "/list") return response.writeHead(200, { ...json, link: '</list?page=2>; rel="next"' }).end("[1]");
    if (url.startsWith("/list")) return response.writeHead(200, json).end("[2]");
    response
      .writeHead(200, json)
      .end(JSON.stringify({ name: "Ada", email: "ada@example.com", seen: headers.authorization }));
  });
  const db = await sqliteEngine().create(
    "create table t (id integer primary key, a unique); insert into t values (1, 'x'), (2, 'y')",
  );
  const written = `# The desk.
env: { API: {}, DB: {}, TOKEN: { secret: true } }
sources:
    api: { http: { url: "\${env.API}", headers: { authorization: "Bearer \${env.TOKEN}" } } }
    db: { sql: { url: "\${env.DB}" } }
tools:
    person:
        mask: { fields: [email], unless: [pii] }
        steps:
            get: { http: { source: api, get: /person } }
            add: { sql: { source: db, write: true, query: "insert into t (a) values ('z') returning id" } }
        tests:
            both:   # Odd spacing stays.
                user: { sub: ada, scope: pii }
                expect: { get: { name: Ada }, add: { rows: [{ id: 3 }] } }

    half:
        steps: { a: { http: { source: api, get: /long } }, b: { sql: { source: db, query: select a from t, maxRows: 1 } } }
        tests:
            it:
                replies: { api: { body: own } }
                expect: { a: own, b: { truncated: true } }
    gone: { mask: { fields: [email] }, http: { source: api, get: /gone }, tests: { it: { error: "404" } } }
    long: { http: { source: api, get: /long }, tests: { it: { expect: { id: "9007199254740993" } } } }
    logo: { http: { source: api, get: /logo }, tests: { it: { equals: { $result: { content: [{ type: image, mimeType: image/png, data: iQD/ }] } } } } }
    list: { http: { source: api, get: /list, pages: { next: link } }, tests: { it: { expect: { items: [1, 2] } } } }
    twice: { sql: { source: db, write: true, query: "insert into t (a) values ('x')" }, tests: { it: { error: UNIQUE } } }
    many: { sql: { source: db, write: true, one: true, query: delete from t }, tests: { it: { error: more than one } } }
    tables: { sql: { source: db, describe: true }, tests: { it: { expect: { tables: [{ name: t }] } } } }
    program: { command: { run: [${JSON.stringify(process.execPath)}, --version], readOnly: true }, tests: { it: { expect: v } } }
    shown: { mask: { fields: [email], unless: [pii] }, http: { source: api, get: /person }, tests: { it: { user: { scope: pii }, expect: "@" } } }
    post: { http: { source: api, post: /post }, tests: { it: {} } }
`;
  const root = project({ "manifest/a.yaml": written });
  const env = { API: api.url, DB: db.url, TOKEN: "a-long-token" };
  const failing = async (...args) => Object.entries(await problemsIn(root, ...args)).filter(([, problems]) => problems);
  expect(await failing(["--record"], env)).toEqual([
    ["shown", expect.stringMatching(/^Nothing was recorded.\nWith secrets and masked fields taken out/)],
    ["post", expect.stringContaining("not sent")],
  ]);
  expect(api.requests.filter(({ method }) => method === "POST")).toEqual([]);
  expect(await failing(["post", "--record", "--live"], env)).toEqual([]);

  const text = readFileSync(join(root, "manifest/a.yaml"), "utf8");
  const { person, half } = parse(text).tools;
  expect(person.tests.both.replies).toEqual({
    api: { body: { name: "Ada", email: "[masked]", seen: "Bearer [redacted]" } },
    db: { rows: [{ id: 3 }] },
  });
  expect(half.tests.it.replies).toEqual({ api: { body: "own" }, db: { rows: [{ a: "x" }], truncated: true } });
  expect(text.replace(/^ {4}post:.*/ms, "")).not.toMatch(/a-long-token|cookie-value|ada@example/);
  expect(text.startsWith(written.slice(0, written.indexOf("\n\n    half")))).toBe(true);

  const count = api.requests.length;
  rmSync(db.url.slice("sqlite:".length));
  expect([(await failing()).map(([name]) => name), api.requests.length]).toEqual([["shown"], count]);
});

for (const { name, test: it, create } of engines().filter(({ name }) => /maria|mysql/i.test(name))) {
  it(`in ${name}, a test gets the last id only where a real call would`, async () => {
    const { url } = await create("create table t (id integer auto_increment primary key, a integer);");
    const sql = (query, more) => ({ sql: { source: "db", query, ...more } });
    const insert = sql("insert into t (a) values (1)", { write: true });
    const steps = { insert, id: sql("select last_insert_id() as id") };
    const use = sql("insert into t (a) values (last_insert_id())", { write: true, one: true });
    const tools = {
      apart: tested({ steps }),
      later: tested({ steps: { insert, use } }),
      together: tested({ steps, transaction: "db" }),
    };
    expect(await problemsIn(project({ "manifest/a.yaml": { sources: { db: { sql: { url } } }, tools } }))).toEqual({
      apart: expect.stringContaining("has no id to give"),
      later: expect.stringContaining("has no id to give"),
      together: "",
    });
  });
}

test("--header records as a caller, and a long recording in a one-line test gets lines of its own", async () => {
  const TOKEN = "a-personal-token-1234";
  const odd = { "a, b": "x, [y]: z", "": null, 7: "no", text: "one\ntwo", half: 0.5, none: [] };
  const issues = Array.from({ length: 30 }, (_, id) => ({ id, user: { login: "ada" }, ...odd }));
  const api = await mockServer(({ headers }, response) => {
    if (headers.authorization !== `token ${TOKEN}`) return response.writeHead(401).end();
    response
      .writeHead(200, { "content-type": "application/json", link: '</issues?page=2>; rel="next"' })
      .end(JSON.stringify([{ id: TOKEN }, ...issues]));
  });
  const root = project({
    "manifest/a.yaml": `sources:
  api: { http: { url: "${api.url}", headers: { Authorization: "token \${request.headers.x-token}" } } }
tools:
  issues:
    cursor: true
    http: { source: api, get: /issues }
    tests:
      first: { expect: [{ id: 29 }] } # stays
      empty: {}
      own: { headers: { x-token: somebody-else }, error: "401" }
`,
  });
  const flags = ["test", "--record", "--header", "X-Token: ${env.TOKEN}"];
  expect((await toolsheet(root, flags, { env: { TOKEN } })).stdout).toContain("3 passed, 0 failed");
  const text = readFileSync(join(root, "manifest/a.yaml"), "utf8");
  expect(text).not.toContain(TOKEN);
  expect(text).toContain("} # stays\n");
  expect(Math.max(...text.split("\n").map((line) => line.length))).toBeLessThan(140);
  expect(parse(text).tools.issues.tests.first.replies.api.body.slice(1)).toEqual(issues);
  expect((await toolsheet(root, ["test"])).stdout).toContain("3 passed, 0 failed");
  expect(api.requests).toHaveLength(3);
});

test("a recording says its size, and pins its request's method and path if every run would send them", async () => {
  const api = await mockServer((_, response) => response.end("fine"));
  const get = (path) => ({ http: { source: "api", get: path } });
  const tools = {
    plain: tested(get("/a/b")),
    variable: tested(get("/${env.ACCOUNT}/b")),
    several: tested({ steps: { one: get("/one"), two: get("/two") } }),
    random: tested({ handler: "h.js" }),
  };
  const root = project({
    "manifest/a.yaml": { env: { ACCOUNT: {} }, sources: { api: { http: { url: api.url } } }, tools },
    "h.js": "export default async (_, { sources }) => (await sources.api.fetch(`/${Math.random()}`)).text();",
  });
  const { stdout } = await toolsheet(root, ["test", "--record"], { env: { ACCOUNT: "acme inc" } });
  expect(stdout.match(/\(recorded \d+ bytes\)/g)).toHaveLength(4);
  const text = readFileSync(join(root, "manifest/a.yaml"), "utf8");
  const pinned = Object.values(parse(text).tools).map(({ tests }) => tests.it.sent);
  expect(pinned).toEqual([{ method: "GET", path: "/a/b" }, undefined, undefined, undefined]);

  write(root, { "manifest/a.yaml": text.replace("get: /a/b", "get: /b/a") });
  expect(await problemsIn(root)).toEqual({
    plain: expect.stringContaining("sent.path"),
    variable: "",
    several: "",
    random: "",
  });
});
