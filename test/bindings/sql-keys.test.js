import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { authorsAppOf, faultsOf, said } from "../support/app.js";
import { LEGACY, textOf, Wire } from "../support/clients.js";
import { postgresEngine, sqliteEngine } from "../support/databases.js";
import { needs } from "../support/needs.js";
import { startPgBouncer } from "../support/postgres.js";
import { diagnosticsOf, project, toolsheet, write } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const [sqlite, postgres] = [sqliteEngine(), postgresEngine()];
const auth = { issuer: "https://login.example.com", audience: "https://desk.example.com/mcp" };
const input = { required: ["a"], properties: { a: {} } };
const query = (text, more) => ({ sql: { source: "db", query: text, ...more } });
const member = (org) => ({ caller: { id: `user of ${org}`, claims: { sub: "a", org }, scopes: [] } });

describe("settings", () => {
  const TENANTS = `create table notes (org text default current_setting('app.tenant'), body text);
    insert into notes values ('a', 'of a'), ('b', 'of b');
    alter table notes enable row level security;
    create policy own on notes using (org = current_setting('app.tenant'))`;
  const ALL = "select body from notes order by body";
  const handlers = {
    read: async (_, { sources: { db }, user }) => {
      Object.assign(user ?? {}, { org: "changed by the handler" });
      return (await db.query(ALL)).rows;
    },
    within: (_, { sources: { db } }) => db.transaction((tx) => sleep(2).then(async () => (await tx.query(ALL)).rows)),
  };
  const tools = {
    byQuery: { ...query(ALL), select: "rows" },
    bySteps: {
      transaction: "db",
      steps: { a: query("update notes set body = body", { write: true }), b: query(ALL) },
      select: "b.rows",
    },
    byHandler: { handler: "read.ts" },
    byTransaction: { handler: "within.ts" },
  };
  const serve = (url, more) =>
    authorsAppOf(
      {
        auth,
        sources: { db: { sql: { url, pool: 3, settings: { "app.tenant": "${user.org}" } } } },
        tools: { ...tools, ...more },
      },
      handlers,
    );

  async function expectTenantsApart(url) {
    const { call } = await serve(url);
    const calls = Array.from({ length: 96 }, (_, n) => [Object.keys(tools)[n % 4], "ab"[Math.floor(n / 4) % 2]]);
    const answers = await Promise.all(calls.map(([name, org]) => call(name, {}, member(org))));
    expect(answers.map(said)).toEqual(calls.map(([, org]) => `[{"body":"of ${org}"}]`));
  }

  postgres.test("two tenants calling at once never see each other's rows", async () => {
    await expectTenantsApart((await postgres.create(TENANTS)).readerUrl);
  });

  needs(findProgram("initdb") && findProgram("pgbouncer"), "PostgreSQL and PgBouncer")(
    "nor behind PgBouncer",
    async () => {
      const database = await postgres.create(TENANTS);
      // The pooler signs in as the owner, whom a policy binds only if it is forced to and is no superuser.
      await database.run(`alter role ${database.name} set role ${database.reader}`);
      try {
        await expectTenantsApart(await startPgBouncer(database, "transaction"));
      } finally {
        await database.run(`set role none; alter role ${database.name} reset role`);
      }
    },
  );

  postgres.test("with no caller or no claim the call fails, and a claim stays text", async () => {
    const { call } = await serve((await postgres.create(TENANTS)).readerUrl);
    for (const name of Object.keys(tools)) {
      expect(said(await call(name))).toContain("app.tenant needs ${user.org}, and nobody has signed in");
      for (const org of ["", [], {}]) expect(said(await call(name, {}, member(org)))).toContain("has no such claim");
      expect(said(await call(name, {}, member("a', true); --")))).toBe("[]");
    }
  });

  postgres.test("a user who would pass the policies runs nothing, from the next statement on", async () => {
    const { name, url, urlOf, run, query: look } = await postgres.create(`${TENANTS}; create sequence runs`);
    const [user, keeper] = [`${name}_changing`, `${name}_keeping`];
    await run(`create role ${user} login; create role ${keeper}; alter table notes owner to ${keeper};
      grant usage on schema public to public; grant all on notes, runs to ${user}`);
    const count = query("select nextval('runs')", { write: true });
    const [bound, superuser] = [await serve(urlOf(user), { count }), await serve(url, { count })];
    const answers = async ({ call }, names = Object.keys(tools)) =>
      (await Promise.all(names.map((tool) => call(tool, {}, member("a"))))).map(said);
    const expectRefusal = async (app, text) =>
      expect(await answers(app, [...Object.keys(tools), "count"])).toEqual(
        Array(5).fill(expect.stringContaining(text)),
      );
    await expectRefusal(superuser, "is a superuser");
    for (const [change, remedy] of [
      [`alter role ${user} bypassrls`, `alter role ${user} nobypassrls`],
      ["alter table notes disable row level security", "alter table notes enable row level security"],
      [`grant ${keeper} to ${user}`, "alter table notes force row level security"],
    ]) {
      await run(change);
      await expectRefusal(bound, remedy);
      await run(remedy);
      expect(await answers(bound)).toEqual(Array(4).fill('[{"body":"of a"}]'));
    }
    expect(await look("select is_called from runs")).toEqual([{ is_called: false }]);
  });

  postgres.test("the user that counts is the `role` of each statement", async () => {
    const { name, reader, url } = await postgres.create(TENANTS);
    const as = query(ALL, { settings: { role: "${input.a}" } });
    const { call } = await serve(url, {
      as: { input, ...as, select: "rows" },
      twice: { input, transaction: "db", steps: { a: as, b: query(ALL) } },
    });
    const answer = async (tool, a) => said(await call(tool, { a }, member("b")));
    expect(await answer("as", reader)).toBe('[{"body":"of b"}]');
    for (const [tool, role] of [
      ["as", name],
      ["as", "none"],
      ["twice", reader],
    ])
      expect(await answer(tool, role)).toContain("is a superuser");
  });

  postgres.test("a view or a partition that passes the policies is refused, once the user can reach it", async () => {
    const { reader, readerUrl, run } =
      await postgres.create(`${TENANTS}; create view invoker with (security_invoker = on)
      as select * from notes; create view above as select * from invoker`);
    const answer = async (app) => said(await (app ?? (await serve(readerUrl))).call("byHandler", {}, member("a")));
    const running = await serve(readerUrl);
    for (const [script, fault, remedy] of [
      [
        "create view inner_one as select * from notes; create view leak as select * from inner_one",
        "the view inner_one reads notes as its owner",
        "alter view inner_one set (security_invoker = true)",
      ],
      ["create view leak as select * from notes", "the view leak reads notes", `alter view leak owner to ${reader}`],
      [
        "create materialized view leak as select * from above",
        "holds rows of notes",
        `revoke all on leak from ${reader}`,
      ],
      [
        "create table leak () inherits (notes)",
        "leak shares rows with notes",
        "alter table leak enable row level security",
      ],
    ]) {
      await run(script);
      expect(await answer()).toBe('[{"body":"of a"}]');
      await run(`grant select on leak to ${reader}`);
      expect(await answer()).toContain(fault);
      if (script.includes("inner_one")) await expect.poll(() => answer(running), { timeout: 5000 }).toContain(fault);
      await run(remedy);
      expect(await answer()).toBe('[{"body":"of a"}]');
      await run(`alter table leak rename to leak_${script.length}`);
    }
  });

  postgres.test("check --live fails once for each source that would be refused, used by an entry or not", async () => {
    const { name, reader, url, readerUrl } = await postgres.create(TENANTS);
    const source = (address, more) => ({ sql: { url: address, settings: { "app.tenant": "${user.org}", ...more } } });
    const sources = {
      unused: source(url),
      db: source(url),
      bound: source(readerUrl),
      withRole: source(url, { role: reader }),
      withAnyRole: source(url, { role: "${user.role}" }),
      plain: { sql: { url } },
    };
    const own = query(ALL, { source: "withRole", settings: { role: name } });
    const root = project({ "manifest/a.yaml": { auth, sources, tools: { a: query(ALL), b: query(ALL), own } } });
    const found = await diagnosticsOf(root, "--live");
    expect(found.map(({ code, severity, message }) => `${severity} ${code} ${message.split(":")[0]}`).sort()).toEqual(
      ["db", "own", "unused"].map((what) => `error unguarded-rows ${what}`),
    );
  });

  postgres.test("an entry's own apply to its statement alone, even in a transaction", async () => {
    const show = (more) =>
      query("select current_setting('app.tenant') || current_setting('app.mode', true) as n", { one: true, ...more });
    const steps = {
      a: show({ write: true, settings: { "app.mode": "${input.a}", "app.tenant": "x" } }),
      b: show({ write: true }),
    };
    const { call } = await serve((await postgres.create(TENANTS)).readerUrl, {
      t: { input, transaction: "db", steps },
    });
    expect(said(await call("t", { a: 1 }, member("a")))).toBe('{"a":{"n":"x1"},"b":{"n":"a"}}');
    expect(JSON.parse(said(await call("t", { a: 1 }, member(["a", "b"])))).b.n).toBe('["a","b"]');
  });

  test("a URL from a variable that is not PostgreSQL's fails the call", async () => {
    const sources = { db: { sql: { url: "${env.URL}", settings: { a: "b" } } } };
    const env = { URL: (await sqlite.create("")).url };
    const { call } = await authorsAppOf({ env: { URL: {} }, sources, tools: { t: query("select 1") } }, {}, { env });
    expect(said(await call("t"))).toContain("`settings` works only with PostgreSQL");
  });
});

describe("adHoc", () => {
  const ask = { input, sql: { source: "db", adHoc: "${input.a}" } };

  postgres.test("is refused for a user who has, or gains, rights to files or programs", async () => {
    const database = await postgres.create("select 1");
    const serve = async (url) => (await authorsAppOf({ sources: { db: { sql: { url } } }, tools: { ask } })).call;
    const [owner, reader] = [await serve(database.url), await serve(database.readerUrl)];
    const one = { a: "select 1 as n" };
    expect(said(await owner("ask", one))).toMatch(/is a superuser.*grant select on all tables/);
    for (const [grant, revoke, reason] of [
      [
        `create role ${database.name}_middle noinherit in role pg_execute_server_program role ${database.reader}`,
        `drop role ${database.name}_middle`,
        "pg_execute_server_program",
      ],
      [
        `grant execute on function pg_read_file(text) to ${database.reader}`,
        `revoke execute on function pg_read_file(text) from ${database.reader}`,
        "may run pg_read_file",
      ],
      ["create extension dblink", "drop extension dblink", "may run dblink"],
    ]) {
      expect(said(await reader("ask", one))).toContain('"n":1');
      await database.run(grant);
      expect(said(await reader("ask", one))).toContain(reason);
      await database.run(revoke);
    }
    const root = project({ "manifest/a.yaml": { sources: { db: { sql: { url: database.url } } }, tools: { ask } } });
    expect(await diagnosticsOf(root, "--live")).toMatchObject([
      { code: "would-fail", message: expect.stringContaining("superuser") },
    ]);
  });

  postgres.test("a function cannot keep a write, even by resetting read-only", async () => {
    const database = await postgres.create(`create table t (a int);
      create function add() returns int language sql as 'insert into t values (1) returning a'`);
    const { call } = await authorsAppOf({ sources: { db: { sql: { url: database.readerUrl } } }, tools: { ask } });
    expect(said(await call("ask", { a: "select add()" }))).toContain("read-only");
    expect(said(await call("ask", { a: "select set_config('transaction_read_only', null, true), add()" }))).toMatch(
      /^error/,
    );
    expect(await database.query("select * from t")).toEqual([]);
  });
});

postgres.test("an error has the server's hint, and not its detail", async () => {
  const { url } = await postgres.create("create table t (name text unique); insert into t values ('private')");
  const tools = { typo: query("select nam from t"), twice: query("insert into t select * from t", { write: true }) };
  const { call } = await authorsAppOf({ sources: { db: { sql: { url } } }, tools });
  expect(said(await call("typo"))).toContain('Hint: Perhaps you meant to reference the column "t.name".');
  expect(said(await call("twice"))).toMatch(/unique constraint "t_name_key"$/);
});

postgres.test("an array of any type is a list, also when its rows are cut", async () => {
  const { url } = await postgres.create(`create type mood as enum ('ok', 'a,"b"'); create domain big as bigint;
    create domain moods as mood[]`);
  const columns = {
    "array['ok', null, 'a,\"b\"']::mood[]": ["ok", null, 'a,"b"'],
    "'[0:0][1:1]={{ok}}'::moods": [["ok"]],
    "array['{ok}'::moods]": [["ok"]],
    "array[1, 9007199254740993]::big[]": [1, "9007199254740993"],
    "array[int4range(1, 3)]": ["[1,3)"],
    "array[box '1,1,0,0', null, box '2,2,1,1']": ["(1,1),(0,0)", null, "(2,2),(1,1)"],
    "'{}'::mood[]": [],
    "line '{1,2,3}'": "{1,2,3}",
    "'{ok}'": "{ok}",
  };
  const all = `select ${Object.keys(columns).map((text, index) => `${text} as c${index}`)}`;
  const tools = {
    cut: query(`${all}, generate_series(1, 1000000000)`, { maxRows: 1 }),
    read: query(all),
    written: query(all, { write: true }),
  };
  const { call } = await authorsAppOf({ sources: { db: { sql: { url } } }, tools });
  for (const name of Object.keys(tools))
    expect(Object.values(JSON.parse(said(await call(name))).rows[0]).slice(0, 9)).toEqual(Object.values(columns));
});

postgres.test("pool limits the connections", async () => {
  const { url } = await postgres.create("select 1");
  const t = { ...query("select pg_backend_pid() as pid, pg_sleep(0.02)"), select: "rows[0].pid" };
  const { call } = await authorsAppOf({ sources: { db: { sql: { url, pool: 2 } } }, tools: { t } });
  expect(new Set((await Promise.all(Array.from({ length: 12 }, () => call("t")))).map(said)).size).toBe(2);
});

test("describe names the tables whose columns do not fit", async () => {
  const { url } = await sqlite.create(
    [..."abc"].map((name) => `create table ${name} (id integer, other text)`).join(";"),
  );
  const t = { sql: { source: "db", describe: true }, limits: { result: 160 } };
  const { call } = await authorsAppOf({ sources: { db: { sql: { url } } }, tools: { t } });
  const { tables, truncated } = JSON.parse(said(await call("t")));
  expect([tables.map(({ name, columns }) => [name, columns?.length]), truncated]).toEqual([
    [
      ["a", 2],
      ["b", undefined],
      ["c", undefined],
    ],
    true,
  ]);
});

test("a file is a query: it is checked, read as it was saved, followed by --watch and the cache, and bundled", async () => {
  const { url } = await sqlite.create("");
  const manifest = {
    sources: { db: { sql: { url } } },
    tools: { t: { input, sql: { source: "db", file: "queries/t.sql", one: true } } },
  };
  const root = project({ "manifest/a.yaml": manifest });
  const codes = async () => (await diagnosticsOf(root)).map(({ code }) => code);
  expect(await codes()).toEqual(["missing-file"]);
  for (const [text, code] of [
    ["select ${input.b}", "bad-template"],
    ["-- nothing", "bad-sql"],
    [Buffer.from("\ufeffselect 1", "utf16le"), "unreadable"],
  ]) {
    write(root, { "queries/t.sql": text });
    expect(await codes()).toEqual([code]);
  }
  write(root, { "queries/t.sql": "\ufeff-- One more.\r\nselect ${input.a} + 1 as n;\r\n" });
  const wire = await Wire.open(LEGACY, root, { args: ["--watch"] });
  const value = async () => textOf(await wire.call("t", { a: 1 }));
  expect(await value()).toBe('{"n":2}');
  write(root, { "queries/t.sql": "select ${input.a} + 2 as n" });
  await expect.poll(value).toBe('{"n":3}');
  write(root, {
    "manifest/a.yaml": {
      ...manifest,
      server: { name: "desk" },
      env: { URL: {} },
      sources: { db: { sql: { url: "${env.URL}" } } },
    },
  });
  const out = `${project()}/out`;
  expect((await toolsheet(root, ["bundle", "--out", out])).status).toBe(0);
  const bundled = await Wire.open(LEGACY, root, {
    command: [process.execPath, `${out}/desk/server.js`],
    env: { URL: url },
  });
  expect(textOf(await bundled.call("t", { a: 1 }))).toBe('{"n":3}');
});

const PG = "postgres://db.example.com/a";
test.each([
  [{ url: PG }, { query: undefined }, "bad-sql: one of query, file, adHoc, describe is needed"],
  [{ url: PG }, { describe: true }, "bad-sql: query and describe cannot go together"],
  [
    { url: PG },
    { query: undefined, adHoc: "select ${input.a}" },
    "bad-sql: adHoc must be one reference and nothing else",
  ],
  [{ url: PG }, { query: undefined, adHoc: "${input.a}", write: true }, "bad-sql: write cannot go with adHoc"],
  [
    { url: PG },
    { query: undefined, adHoc: "${input.a}", settings: { a: "b" } },
    "bad-sql: a caller's own statement could change the `settings` with set_config",
  ],
  [
    { url: PG, settings: { a: "b" } },
    { query: undefined, adHoc: "${input.a}" },
    "bad-sql: a caller's own statement could change the `settings` with set_config",
  ],
  [{ url: "sqlite:a.db", settings: { a: "b" } }, {}, "bad-sql: `settings` works only with PostgreSQL"],
  [{ url: "sqlite:a.db" }, { settings: { a: "b" } }, "bad-sql: `settings` works only with PostgreSQL"],
  [{ url: PG, files: ["manifest"] }, {}, "bad-sql: `files` works only with DuckDB"],
  [{ url: PG, settings: { a: "${input.a}" } }, {}, "bad-template: ${input.a} names no input"],
  [{ url: `${PG}/\${user.org}` }, {}, "bad-template: ${user.org} is not a reference that can be used here"],
])("the source %j with %j is a load error", async (source, spec, fault) => {
  expect(
    await faultsOf({ auth, sources: { db: { sql: source } }, tools: { t: { input, ...query("select 1", spec) } } }),
  ).toEqual([fault]);
});

test.each([
  ["sqlite:a.db", "limit ${input.b}", 1],
  ["sqlite:a.db", "limit ${input.a} offset ${input.b}", 1],
  ["mysql://db.example.com/a", "LIMIT ${input.b}, ${input.b}", 2],
  ["sqlite:a.db", "where ${input.b} limit coalesce(${input.b}, -1) offset ${input.c}", 0],
  [PG, "limit ${input.b}", 0],
  ["duckdb:", "limit ${input.b}", 0],
])("on %s, `%s` gets %i warnings of an absent count", async (url, ending, count) => {
  const t = { input: { ...input, properties: { a: {}, b: {}, c: { default: 0 } } }, ...query(`select 1 ${ending}`) };
  const root = project({ "manifest/a.yaml": { sources: { db: { sql: { url } } }, tools: { t } } });
  const { diagnostics } = await loadManifest(root, features);
  expect(diagnostics).toMatchObject(Array(count).fill({ code: "optional-reference", severity: "warning" }));
});

test("adHoc under an inherited mask is a load error, in a step too", async () => {
  const sql = { source: "db", adHoc: "${input.a}" };
  const tools = { t: { input, sql }, u: { input, steps: { ask: { sql } } } };
  expect(await faultsOf({ server: { mask: { fields: ["a"] } }, sources: { db: { sql: { url: PG } } }, tools })).toEqual(
    Array(2).fill("bad-mask: a caller's own statement could get past the mask with an alias"),
  );
});
