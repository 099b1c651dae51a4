import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import Sqlite from "libsql";
import { installPinned } from "../support/pinned.js";
import { write } from "../support/project.js";
import { freePort, startPostgres, untilListening } from "../support/servers.js";
import { connect } from "./http.js";
import { median, takeTurns } from "./measure.js";
import { TOOLSHEET } from "./prepare.js";
import { open } from "./stdio-client.js";

const TOOLBOX_VERSION = "1.12.0";
const [CONNECTIONS, POOL, TABLE_ROWS] = [16, 10, 10_000];
const SCRIPT = `create table orders (id integer primary key, customer text, status text, total integer, note text);
  with recursive n(x) as (select 1 union all select x + 1 from n where x < ${TABLE_ROWS})
  insert into orders select x, 'customer ' || x % 97, 'open', x * 7 % 1000, 'A note on order ' || x from n`;
const READS = {
  point: { label: "one row", where: "id = ?", rows: 1, share: 1 / 40, target: 0.5 },
  many: { label: "1,000 rows", where: "id >= ? order by id limit 1000", rows: 1000, share: 1 / 400, target: 1.5 },
};
const ENGINES = { sqlite: "SQLite", postgres: "PostgreSQL" };
const CASES = Object.keys(ENGINES).flatMap((engine) =>
  Object.entries(READS).map(([read, spec]) => ({ engine, name: `${engine}_${read}`, ...spec })),
);
const statementOf = ({ where }, placeholder) => `select * from orders where ${where.replace("?", placeholder)}`;

function writeProjects(root, postgresUrl) {
  const file = join(root, "orders.db");
  const input = { required: ["id"], properties: { id: { type: "integer" } } };
  const sqlOf = (each) => ({ source: each.engine, query: statementOf(each, "${input.id}") });
  const { hostname: host, port, username: user } = new URL(postgresUrl);
  const theirs = (each) => ({
    kind: `${each.engine}-sql`,
    source: each.engine,
    description: "Reads orders.",
    parameters: [{ name: "id", type: "integer", description: "An id." }],
    statement: statementOf(each, "$1"),
  });
  write(root, {
    "manifest/a.yaml": {
      // Toolbox has no limit on a result's size.
      server: { limits: { result: 1_000_000 } },
      sources: {
        sqlite: { sql: { url: `sqlite:${file}` } },
        postgres: { sql: { url: `${postgresUrl}?sslmode=disable` } },
      },
      tools: Object.fromEntries(CASES.map((each) => [each.name, { input, sql: sqlOf(each) }])),
    },
    "tools.yaml": {
      sources: {
        sqlite: { kind: "sqlite", database: file },
        postgres: {
          kind: "postgres",
          host,
          port,
          user,
          password: "none",
          database: "postgres",
          queryParams: { sslmode: "disable", pool_max_conns: String(POOL) },
        },
      },
      tools: Object.fromEntries(CASES.map((each) => [each.name, theirs(each)])),
    },
  });
  new Sqlite(file).exec(SCRIPT);
}

/** Toolbox gives a text block for each row, and toolsheet one for all. */
function rowsIn({ content, isError }) {
  assert.ok(!isError, content[0]?.text);
  const first = JSON.parse(content[0].text);
  return first.rows ? [first.rows[0].id, first.rows.length] : [first.id, content.length];
}

async function burst(clients, { name, rows }, total) {
  const began = performance.now();
  let left = total;
  const caller = async (request) => {
    while (left > 0) {
      const id = 1 + ((left-- * 37) % (TABLE_ROWS - rows));
      assert.deepEqual(rowsIn(await request("tools/call", { name, arguments: { id } })), [id, rows]);
    }
  };
  await Promise.all(clients.map(caller));
  return (total * 1000) / (performance.now() - began);
}

const TRANSPORTS = {
  async "stdio, one at a time"({ program, stdio }, env) {
    const { request, stop } = await open({ program, args: stdio, env });
    return { clients: [request], stop };
  },
  async [`HTTP, ${CONNECTIONS} at a time`]({ program, http }, env) {
    const port = await freePort();
    const child = spawn(program, [...http, "--port", port], { env, stdio: "ignore" });
    process.once("exit", () => child.kill());
    await untilListening(port);
    const clients = Array.from({ length: CONNECTIONS }, () => connect(new URL(`http://127.0.0.1:${port}/mcp`)));
    return { clients, stop: () => child.kill("SIGKILL") && once(child, "close") };
  },
};

/** Prints a table, and gives a line for each target that it misses. */
export async function benchSql({ root: base, env, rounds, calls }) {
  const commands = await installPinned("@toolbox-sdk/server", TOOLBOX_VERSION);
  const [root, postgres] = [`${base}-sql`, await startPostgres()];
  await postgres.query(`${SCRIPT}; analyze`);
  writeProjects(root, postgres.url);
  // The program itself is run, without the Node script that npm puts before it.
  const program = join(commands, `../@toolbox-sdk/server-${process.platform}-${process.arch}/bin/toolbox`);
  const flags = [
    "--config",
    join(root, "tools.yaml"),
    "--disable-version-check",
    "--disable-reload",
    "--log-level",
    "error",
  ];
  const serve = [TOOLSHEET, "serve", "--root", root];
  const servers = {
    toolbox: { program, stdio: [...flags, "--stdio"], http: flags },
    toolsheet: { program: process.execPath, stdio: serve, http: [...serve, "--http"] },
  };

  console.log(
    `\nSQL, calls a second\n\n| | Toolbox ${TOOLBOX_VERSION} | toolsheet | share | target |\n| --- | --- | --- | --- | --- |`,
  );
  const misses = [];
  for (const [transport, start] of Object.entries(TRANSPORTS)) {
    const running = { toolbox: await start(servers.toolbox, env), toolsheet: await start(servers.toolsheet, env) };
    for (const each of CASES) {
      const bursts = (turns) =>
        takeTurns(running, turns, ({ clients }) => burst(clients, each, Math.ceil(calls * each.share)));
      await bursts(4 * rounds);
      const [theirs, ours] = Object.values(await bursts(3 * rounds)).map(median);
      const [label, share] = [`${ENGINES[each.engine]}, ${each.label}, ${transport}`, ours / theirs];
      const isMissed = share < each.target;
      if (isMissed) misses.push(`${label}: ${share.toFixed(3)}, against a target of ${each.target}`);
      console.log(
        `| ${label} | ${theirs.toFixed(0)} | ${ours.toFixed(0)} | **${share.toFixed(2)}**${isMissed ? " missed" : ""} | ≥ ${each.target} |`,
      );
    }
    for (const { stop } of Object.values(running)) await stop();
  }
  await postgres.stop();
  return misses;
}
