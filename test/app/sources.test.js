import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ToolError } from "../../src/api/errors.js";
import { accepting, authorsAppOf, QUESTION, said } from "../support/app.js";
import { engines } from "../support/databases.js";
import { CHECKOUT, project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const READ_ONLY = { entry: { annotations: { readOnlyHint: true } }, options: { flags: { readOnly: true } } };
const fail = () => Promise.reject(new ToolError("No."));

/** Gives `run(handler)`, which calls a tool with that handler as a client that accepts every question. */
async function withSources(sources, { entry, options, tools, env } = {}) {
  let current;
  const handlers = {
    t: (_, context) => current(context.sources, context),
    inner: (_, context) => current.inner(context.sources),
  };
  const { call } = await authorsAppOf(
    { env, sources, tools: { t: { handler: "t.ts", ...entry }, ...tools } },
    handlers,
    options,
  );
  return (handler, onAsk) => {
    current = handler;
    return accepting(call, "t", {}, onAsk);
  };
}

test("a write that is under way at a failure, or that the handler aborts, may have run", async () => {
  const api = await mockServer(() => {});
  const post = { method: "POST" };
  const tools = { send: { http: { source: "api", post: "/" } } };
  const run = await withSources({ api: { http: { url: api.url } } }, { tools });
  const whenSent = async (start, then = fail) => {
    const count = api.requests.length;
    return Promise.all([
      start(),
      expect
        .poll(() => api.requests.length)
        .toBe(count + 1)
        .then(then),
    ]);
  };
  const controller = new AbortController();
  expect([
    await run(({ api }) => whenSent(() => api.fetch("/", post))),
    await run((_, { call }) => whenSent(() => call("send"))),
    await run(({ api }) =>
      whenSent(
        () => api.fetch("/", { ...post, signal: controller.signal }),
        () => controller.abort(),
      ),
    ),
    await run(({ api }) => whenSent(() => api.fetch("/"))),
  ]).toEqual([...Array(3).fill(expect.stringMatching(/\n.*may have (run|changed)/)), "error: No."]);
});

test("the body of an error that was cut short cannot be read, and its status can", async () => {
  const api = await mockServer((_, response) => response.writeHead(422).end("x".repeat(200_000)));
  const run = await withSources({ api: { http: { url: api.url } } }, { entry: { limits: { response: "1KiB" } } });
  expect(await run(async ({ api }) => (await api.fetch("/")).status)).toBe("422");
  expect(await run(async ({ api }) => (await api.fetch("/")).text())).toContain("was cut short");
});

test("a Response that is returned unread is an error, and not an empty object", async () => {
  const run = await withSources({});
  expect(await run(() => Response.json({ a: 1 }))).toContain("error: The handler returned a Response.");
});

describe.each(engines())("$name", ({ name, test, create, lacksSavepoints }) => {
  async function database(more) {
    const db = await create("create table t (a integer unique, b text)");
    const run = await withSources({ db: { sql: { url: db.url } } }, more);
    return { run, db, kept: async () => (await db.query("select a from t order by a")).map(({ a }) => a) };
  }
  const insert = (db, a) => db.transaction((tx) => tx.query`insert into t (a) values (${a})`);

  test("query binds a template's values, or numbered or plain placeholders", async () => {
    const { run } = await database();
    const text = "'; drop table t; --";
    const all = ({ db }) =>
      Promise.all([
        db.query`select ${1} as a, coalesce(${text}, '') as b`,
        db.query("select $2 as a, coalesce($1, '') as b where '$3?' <> ''", [text, 1]),
        db.query("select ? as a, coalesce(?, '') as b; -- ?", [1, text]),
      ]);
    expect(JSON.parse(await run(all))).toEqual(
      Array(3).fill({ rows: [{ a: 1, b: text }], truncated: false, changes: 0 }),
    );
  });

  test("dates, bytes, bigints and undefined can be bound", async () => {
    const { run } = await database();
    const blob = name === "SQLite" ? "blob" : "bytea";
    const [chars, bytes, big] = name === "MariaDB" ? ["char", "binary", "signed"] : ["text", blob, "bigint"];
    const text = `select cast($1 as ${chars}) as a, cast($2 as ${bytes}) as b, cast($3 as ${big}) as c, cast($4 as ${chars}) as d`;
    const values = [new Date(0), new Uint8Array([0, 255]), 2n ** 60n, undefined];
    expect(JSON.parse(await run(({ db }) => db.query(text, values))).rows).toEqual([
      {
        a: name === "MariaDB" ? "1970-01-01 00:00:00.000" : "1970-01-01T00:00:00.000Z",
        b: "AP8=",
        c: "1152921504606846976",
        d: null,
      },
    ]);
  });

  test("a Date can be stored in a column of times", async () => {
    const { run, db: outside } = await database();
    await outside.run(`create table times (at_time ${name === "MariaDB" ? "datetime" : "timestamp"})`);
    const store = ({ db }) => db.transaction((tx) => tx.query`insert into times values (${new Date(86_400_000)})`);
    expect(await run(store)).toContain('"changes":1');
    expect(await run(({ db }) => db.query`select at_time from times`)).toMatch(/1970-01-02[ T]00:00:00/);
  });

  test("a statement that could not do what it says is refused", async () => {
    const { run } = await database();
    expect(await run(({ db }) => db.query`select '%${"a"}%'`)).toContain("inside SQL quotes");
    expect(await run(({ db }) => db.query`select 1; select 2`)).toContain("one statement");
    expect(await run(({ db }) => db.query("select $1, $2", [1]))).toContain("do not match its 1 parameter");
    expect(await run(({ db }) => db.transaction((tx) => tx.query`/* */ COMMIT`))).toContain("cannot begin or end");
  });

  test("it is read-only, except in a transaction, which commits on return", async () => {
    const { run, kept } = await database();
    expect(await run(({ db }) => db.query`insert into t (a) values (1)`)).toMatch(
      /read-?only.*\nA handler can write only inside sources\.db\.transaction/,
    );
    const both = ({ db }) =>
      db.transaction(async (tx) => [
        (await tx.query`insert into t (a) values (2)`).changes,
        (await db.query`insert into t (a) values (3)`).changes,
      ]);
    expect([await run(both), await kept()]).toEqual(["[1,1]", [2, 3]]);
  });

  test("a throw rolls back, and a failure after a commit says that it stays", async () => {
    const { run, kept } = await database();
    expect(await run(({ db }) => db.transaction((tx) => tx.query`insert into t (a) values (1)`.then(fail)))).toBe(
      "error: No.",
    );
    expect(await run(({ db }) => insert(db, 2).then(fail))).toContain("Part of its work was already done");
    expect(await kept()).toEqual([2]);
  });

  test("a timeout, or a return with the transaction still open, rolls back and frees the lock", async () => {
    const { run, kept, db: outside } = await database({ entry: { timeout: "3s" } });
    let hasWritten;
    const hang = ({ db }) =>
      db.transaction(async (tx) => {
        hasWritten = await tx.query`insert into t (a) values (1)`;
        await new Promise(() => {});
      });
    expect(await run(hang)).toContain("timed out");
    hasWritten = false;
    const leave = async (sources) => {
      hang(sources).catch(() => {});
      await expect.poll(() => hasWritten).toBeTruthy();
    };
    // The timeout closed the connection, and on a busy machine a new one may take longer than that to start.
    const runUntimed = await withSources({ db: { sql: { url: outside.url } } });
    expect(await runUntimed(leave)).toBe("");
    await outside.run("insert into t (a) values (1)");
    expect(await kept()).toEqual([1]);
  });

  test("a callback that returns before its queries have ended commits none of them", async () => {
    const { run, kept } = await database();
    const pair = (on) => async (a) => {
      await on.query`insert into t (a) values (${a})`;
      await on.query`insert into t (a) values (${-a})`;
    };
    const unawaited = [
      (_, tx) => [1, 2].map(pair(tx)),
      (db) => [1, 2].map(pair(db)),
      ...(lacksSavepoints ? [] : [(db) => [insert(db, 1)]]),
    ];
    for (const start of unawaited) {
      const handler = ({ db }) => db.transaction((tx) => void Promise.allSettled(start(db, tx)));
      expect([await run(handler), await kept()]).toEqual([expect.stringMatching(/^error: .*Await each one\.$/), []]);
    }
  });

  test("tx is of no use after its callback", async () => {
    const { run, kept } = await database();
    const late = async ({ db }) => (await db.transaction((tx) => ({ tx }))).tx.query`insert into t (a) values (1)`;
    expect([await run(late), await kept()]).toEqual([expect.stringContaining("This transaction has ended"), []]);
  });

  test("transactions side by side are apart, and nested ones are savepoints that take turns", async () => {
    const { run, kept } = await database();
    const undone = (db, a) =>
      db.transaction((tx) => tx.query`insert into t (a) values (${a})`.then(() => sleep(20)).then(fail));
    await run(({ db }) => Promise.allSettled([undone(db, 1), insert(db, 2)]));
    const nested = ({ db }) =>
      db.transaction((tx) =>
        Promise.allSettled([
          undone(db, 3),
          insert(db, 4),
          insert(db, 2),
          tx.query`insert into t (a) values (5)`,
          db.transaction(() => tx.query`insert into t (a) values (6)`),
        ]),
      );
    if (lacksSavepoints) {
      // The second insert of 2 fails after another write, and takes the whole transaction with it.
      expect([await run(nested), await kept()]).toEqual([expect.stringContaining("has no savepoints"), [2]]);
      return;
    }
    expect(
      JSON.parse(await run(nested))
        .map(({ status }) => status[0])
        .join(""),
    ).toBe("rfrff");
    expect(await kept()).toEqual([2, 4, 5, 6]);
  });

  test("a nested call joins the transaction, and can still only read outside one of its own", async () => {
    const tools = {
      add: { sql: { source: "db", write: true, query: "insert into t (a) values (1)" } },
      inner: { handler: "inner.ts" },
    };
    const { run, kept } = await database({ tools });
    const outer = ({ db }, { call }) =>
      db.transaction(async (tx) => {
        await call("add");
        const refusals = [await call("add").catch(String), await call("inner").catch(String)];
        await tx.query`insert into t (a) values (2)`;
        return refusals;
      });
    outer.inner = ({ db }) => db.query`delete from t`;
    if (lacksSavepoints) {
      expect([await run(outer), await kept()]).toEqual([expect.stringMatching(/rolled back.*unique/is), []]);
      await run(({ db }) => insert(db, 1).then(() => insert(db, 2)));
    } else {
      expect(JSON.parse(await run(outer))).toEqual([
        expect.stringMatching(/unique|duplicate/i),
        expect.stringMatching(/read-?only/),
      ]);
    }
    expect(await kept()).toEqual([1, 2]);
    expect(
      await run(({ db }, { call }) =>
        db.transaction((tx) => tx.query`delete from t`.then(() => call("add")).then(fail)),
      ),
    ).toBe("error: No.");
    expect(await kept()).toEqual([1, 2]);
  });

  test("a transaction before a question commits once, and gives the same results after it", async () => {
    const { run, db: outside } = await database();
    const handler = async ({ db }, { elicit }) => {
      const count = await db.transaction(async (tx) => {
        const { rows } = await tx.query`select count(*) as n from t`;
        await tx.query`insert into t (a, b) values (null, 'x')`;
        return rows[0].n;
      });
      await elicit("go", QUESTION);
      return count;
    };
    expect([await run(handler), await outside.query("select b from t")]).toEqual(["0", [{ b: "x" }]]);
  });

  test("a question inside a transaction rolls it back, even if its error is caught or the write is in once", async () => {
    const { run, kept, db: outside } = await database();
    const handler = ({ db }, { elicit, once }) =>
      db.transaction(async (tx) => {
        await tx.query`insert into t (a, b) values (1, ${randomUUID()})`;
        await once("second", () => tx.query`insert into t (a) values (2)`);
        await elicit("go", QUESTION).catch(() => {});
      });
    const meanwhile = async () => void (await outside.run("insert into t (a) values (1); delete from t"));
    expect([await run(handler, meanwhile), await kept()]).toEqual(["", [1, 2]]);
  });

  test("a committed write whose values change is refused, and not made twice", async () => {
    const { run, db: outside } = await database();
    const handler = async ({ db }, { elicit }) => {
      await db.transaction((tx) => tx.query`insert into t (b) values (${randomUUID()})`);
      await elicit("go", QUESTION);
    };
    expect([await run(handler), (await outside.query("select b from t")).length]).toEqual([
      expect.stringContaining("ctx.once"),
      1,
    ]);
  });

  test("--read-only refuses a transaction", async () => {
    const { run, kept } = await database(READ_ONLY);
    expect([await run(({ db }) => insert(db, 1)), await kept()]).toEqual([expect.stringContaining("--read-only"), []]);
  });
});

describe("http", () => {
  async function crm(answer = (_, response) => response.end("ok"), more = {}) {
    const api = await mockServer(answer);
    const http = { url: `${api.url}/v1`, headers: { authorization: "Bearer ${env.TOKEN}" }, query: { key: "k" } };
    const options = { env: { TOKEN: "crm-token" }, ...more.options };
    return {
      ...api,
      run: await withSources({ crm: { http } }, { ...more, env: { TOKEN: { secret: true } }, options }),
    };
  }

  test("fetch has the source's URL, credentials and retries, and gives a Response of any status", async () => {
    const statuses = [503, 404];
    const { run, requests } = await crm(({ headers }, response) =>
      response.writeHead(statuses.shift(), { "retry-after": "0" }).end(JSON.stringify(headers.authorization)),
    );
    const handler = async ({ crm }) => {
      const response = await crm.fetch("/a b?c=1", { headers: new Headers({ "X-A": "1" }) });
      return [response instanceof Response, response.status, await response.json()];
    };
    expect(await run(handler)).toBe('[true,404,"Bearer [redacted]"]');
    expect(requests.map(({ url, headers }) => [url, headers["x-a"]])).toEqual(
      Array(2).fill(["/v1/a%20b?key=k&c=1", "1"]),
    );
  });

  test("it stays under the base URL, through a redirect too", async () => {
    const { run, requests, url } = await crm((seen, response) =>
      response.writeHead(seen.url.includes("moved") ? 302 : 204, { location: "/admin" }).end(),
    );
    for (const path of [
      "../admin",
      "/a/../../admin",
      "%2e%2e/admin",
      "a/..%2f..%2fadmin",
      "..\\admin",
      `${url}/v1x`,
      `${url.replace("127.0.0.1", "localhost")}/v1/a`,
      "moved",
    ])
      expect([path, await run(({ crm }) => crm.fetch(path))]).toEqual([
        path,
        expect.stringContaining("outside the source's base URL"),
      ]);
    expect(await run(async ({ crm }) => (await crm.fetch(new URL(`${url}/v1/next?page=2`))).status)).toBe("204");
    expect(requests.map((request) => request.url)).toEqual(["/v1/moved?key=k", "/v1/next?key=k&page=2"]);
  });

  test("an id of dots, or an object as a body, is refused and not sent as something else", async () => {
    const { run, requests } = await crm((_, response) => response.end());
    const post = (path, body) => run(async ({ crm }) => (await crm.fetch(path, { method: "POST", body })).status);
    for (const id of ["..", ".", "%2E%2e"]) expect(await post(`/projects/${id}/issues`)).toContain("through . or ..");
    for (const body of [{ a: 1 }, [1]]) expect(await post("/a", body)).toContain("use JSON.stringify");
    expect([await post("./a..b/...?c=/../"), await post("/form", new URLSearchParams("a=1"))]).toEqual(["200", "200"]);
    expect(requests).toHaveLength(2);
  });

  test("it keeps to limits.response, and to its own signal", async () => {
    const { run } = await crm(({ url }, response) => url.includes("large") && response.end("x".repeat(2000)), {
      entry: { limits: { response: 1000 } },
    });
    expect(await run(({ crm }) => crm.fetch("large"))).toContain("limits.response");
    expect(
      await run(({ crm }) => crm.fetch("slow", { signal: AbortSignal.timeout(20) }).catch(({ name }) => name)),
    ).toBe("TimeoutError");
  });

  test("a write before a question is sent once, whatever its body or its answer", async () => {
    const { run, requests } = await crm(({ url }, response) =>
      url.includes("cut")
        ? response.destroy()
        : response.writeHead(201, { location: "/7" }).end(String(requests.length)),
    );
    const handler = async ({ crm }, { elicit }) => {
      const form = new FormData();
      form.append("a", new Blob(["1"]));
      const made = await crm.fetch("form", { method: "POST", body: form });
      const cut = await crm.fetch("cut", { method: "post", body: "x" }).catch(() => "cut");
      await elicit("go", QUESTION);
      return [made.status, made.headers.get("location"), await made.text(), cut];
    };
    expect([await run(handler), requests.length]).toEqual(['[201,"/7","1","cut"]', 2]);
    expect(await run(({ crm }) => crm.fetch("cut", { method: "POST" }))).toContain("may have run");
  });

  test("--read-only lets only a read through", async () => {
    const { run, requests } = await crm(undefined, READ_ONLY);
    expect(await run(({ crm }) => crm.fetch("a", { method: "DELETE" }))).toContain("--read-only");
    expect([await run(async ({ crm }) => (await crm.fetch("a")).text()), requests.length]).toEqual(["ok", 1]);
  });
});

test("callTool reaches a real server, writes once, and under --read-only only reads", async () => {
  const folder = project({ "a.txt": "a" });
  const command = [
    process.execPath,
    join(CHECKOUT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
    folder,
  ];
  const path = join(folder, "a.txt");
  const grow = ({ files }) => files.callTool("edit_file", { path, edits: [{ oldText: "a", newText: "aa" }] });
  const run = await withSources({ files: { mcp: { command } } });
  await run((sources, { elicit }) => grow(sources).then(() => elicit("go", QUESTION)));
  const reading = await withSources({ files: { mcp: { command } } }, READ_ONLY);
  expect(await reading(grow)).toContain("--read-only");
  expect([
    await reading(({ files }) => files.callTool("read_text_file", { path })),
    readFileSync(path, "utf8"),
  ]).toEqual(["aa", "aa"]);
});

test("a context can be spread, with or without sources", async () => {
  const { call } = await authorsAppOf(
    { tools: { t: { handler: "t.ts" } } },
    { t: (_, context) => ({ ...context }).sources },
  );
  const run = await withSources({ crm: { http: { url: "http://127.0.0.1" } } });
  expect([said(await call("t")), await run((_, context) => Object.keys({ ...context }.sources))]).toEqual([
    "{}",
    '["crm"]',
  ]);
});

test.each([
  ["the http binding", { http: { source: "api", get: "/" } }],
  ["ctx.sources", { handler: "get.ts" }],
])("in a task, %s retries for as long as the task may run", async (_, binding) => {
  const api = await mockServer((_, response) =>
    api.requests.length === 1 ? response.writeHead(429, { "retry-after": "0.2" }).end() : response.end("done"),
  );
  const { call } = await authorsAppOf(
    { server: { timeout: "100ms" }, sources: { api: { http: { url: api.url } } }, tools: { get: binding } },
    { get: async (_, { sources }) => (await sources.api.fetch("/")).text() },
  );
  expect(said(await call("get", {}, { job: { id: "1", timeout: 60_000, lifetime: 60_000 } }))).toBe("done");
});
