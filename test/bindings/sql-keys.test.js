import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { appOf, faultsOf, said } from "../support/app.js";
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
    appOf(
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

  postgres.test("check --live warns once of each source whose user no policy binds", async () => {
    const { name: owner, reader, url, urlOf, run } = await postgres.create(TENANTS);
    const [keeper, passer] = [`${owner}_keeper`, `${owner}_passer`];
    await run(`create role ${keeper} login; create role ${passer} login bypassrls;
      create table forced (a int); alter table forced enable row level security, force row level security;
      alter table notes owner to ${keeper}; alter table forced owner to ${keeper};
      grant usage on schema public to public; grant select on notes to ${passer}; grant all on forced to ${reader}`);
    const users = [owner, keeper, passer, reader];
    const source = (user) => ({ sql: { url: urlOf(user), settings: { "app.tenant": "a" } } });
    const sources = { ...Object.fromEntries(users.map((user) => [user, source(user)])), plain: { sql: { url } } };
    const entries = [...Object.keys(sources), owner].map((source, n) => [`t${n}`, query(ALL, { source })]);
    const root = project({ "manifest/a.yaml": { sources, tools: Object.fromEntries(entries) } });
    expect(await diagnosticsOf(root, "--live")).toMatchObject(
      [`on forced, notes .*"${owner}"`, `on notes .*"${keeper}"`, `on notes .*"${passer}"`].map((text) => ({
        code: "unguarded-rows",
        severity: "warning",
        message: expect.stringMatching(text),
      })),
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
    const { call } = await appOf({ env: { URL: {} }, sources, tools: { t: query("select 1") } }, {}, { env });
    expect(said(await call("t"))).toContain("`settings` works only with PostgreSQL");
  });
});

describe("adHoc", () => {
  const ask = { input, sql: { source: "db", adHoc: "${input.a}" } };

  postgres.test("is refused for a user who has, or gains, rights to files or programs", async () => {
    const database = await postgres.create("select 1");
    const serve = async (url) => (await appOf({ sources: { db: { sql: { url } } }, tools: { ask } })).call;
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
    const { call } = await appOf({ sources: { db: { sql: { url: database.readerUrl } } }, tools: { ask } });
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
  const { call } = await appOf({ sources: { db: { sql: { url } } }, tools });
  expect(said(await call("typo"))).toContain('Hint: Perhaps you meant to reference the column "t.name".');
  expect(said(await call("twice"))).toMatch(/unique constraint "t_name_key"$/);
});

postgres.test("pool limits the connections", async () => {
  const { url } = await postgres.create("select 1");
  const t = { ...query("select pg_backend_pid() as pid, pg_sleep(0.02)"), select: "rows[0].pid" };
  const { call } = await appOf({ sources: { db: { sql: { url, pool: 2 } } }, tools: { t } });
  expect(new Set((await Promise.all(Array.from({ length: 12 }, () => call("t")))).map(said)).size).toBe(2);
});

test("describe names the tables whose columns do not fit", async () => {
  const { url } = await sqlite.create(
    [..."abc"].map((name) => `create table ${name} (id integer, other text)`).join(";"),
  );
  const t = { sql: { source: "db", describe: true }, limits: { result: 160 } };
  const { call } = await appOf({ sources: { db: { sql: { url } } }, tools: { t } });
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
