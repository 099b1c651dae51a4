// Turns a database's tables into a folder of manifests. The database has accepted each statement that is written.

import { existsSync, readdirSync } from "node:fs";
import { join, parse } from "node:path";
import type { Database } from "../../../bindings/sql/database.js";
import { type TableTypes, UNBOUNDED } from "../../../bindings/sql/dialect.js";
import { parseStatement } from "../../../bindings/sql/statement.js";
import { MANIFEST_FOLDER } from "../../../manifest/files.js";
import { parseTemplate } from "../../../manifest/template.js";
import type { Manifest } from "../../../manifest/types.js";
import { messageOf, UserError } from "../../../util/errors.js";
import { own } from "../../../util/json.js";
import { suggest } from "../../../util/text.js";
import { fileStem, type Imported, Names, toYaml } from "../imported.js";
import { snakeCase } from "../openapi/operations.js";
import { toolNames } from "../tools.js";
import { type Ask, type Engine, engineOf } from "./engines.js";
import { labelOf } from "./fields.js";
import { TableTools, type Tool } from "./tools.js";

export interface SqlImport {
  database: Database;
  url: string;
  /** The variable that holds the URL, if there is one already. */
  variable?: string;
  tables?: string[];
  write?: boolean;
  signal: AbortSignal;
}

/** With its verb and a suffix, a tool's name stays within the 64 characters that every client takes. */
const LONGEST_STEM = 48;

/** A table can be named with or without its default schema, and in another letter case if none has this one. */
function chosen(all: TableTypes[], wanted: string[] | undefined, engine: Engine): TableTypes[] {
  if (!wanted) return all;
  const spellings = (table: TableTypes) => {
    const label = labelOf(table, engine);
    return [label, table.name, ...(table.schema ? [`${table.schema}.${label}`] : [])];
  };
  const found = wanted.flatMap((name) => {
    const exact = all.filter((table) => spellings(table).includes(name));
    const alike = all.filter((table) => spellings(table).some((other) => other.toLowerCase() === name.toLowerCase()));
    if (alike.length > 0) return exact.length > 0 ? exact : alike;
    const labels = all.map((table) => labelOf(table, engine));
    throw new UserError(`There is no table "${name}". ${suggest(name, labels)}`);
  });
  return all.filter((table) => found.includes(table));
}

/** Why the database refuses a statement, if it does. */
function refusalOf({ database, signal }: SqlImport, query: string, write = false): Promise<string | undefined> {
  const { pieces, references } = parseStatement(parseTemplate(query));
  return database.withSession(signal, (session) =>
    session.prepare({ pieces, values: references.map(() => null) }, write).then(() => undefined, messageOf),
  );
}

/** The first of these ways to write a tool whose statements the database takes, or else why it took none. */
async function firstAccepted(job: SqlImport, ways: Tool[]): Promise<Tool | string | undefined> {
  let refusal: string | undefined;
  for (const tool of ways) {
    refusal = undefined;
    for (const { sql } of Object.values(tool.steps ?? { tool }))
      if (sql) refusal ??= await refusalOf(job, sql.query, sql.write);
    if (refusal === undefined) return tool;
  }
  return refusal;
}

/** Without a key, only all of the columns give one order. Those of a type that has none, such as `json`, go by their text. */
async function orderOf(job: SqlImport, { key, fields, name: table }: TableTools): Promise<string[]> {
  const names = (key.length > 0 ? key : fields).map(({ name }) => name);
  const canSort = async (by: string) => !(await refusalOf(job, `select 1 from ${table} order by ${by}`));
  if (key.length > 0 || (await canSort(names.join(", ")))) return names;
  const order: string[] = [];
  for (const name of names) order.push((await canSort(name)) ? name : `cast(${name} as text)`);
  return order;
}

export async function importSql(
  job: SqlImport,
  root: string,
  existing?: Manifest,
): Promise<Imported & { variable: string }> {
  const { database, url, signal } = job;
  const run = async (pieces: string[], values: unknown[] = []) =>
    (await database.run({ pieces, values, write: false, ...UNBOUNDED }, signal)).rows;
  const ask: Ask = (pieces, ...values) => run([...pieces], values);
  const engine = await engineOf(url, ask);
  const tables = chosen(await database.tableTypes(signal), job.tables, engine);
  if (tables.length === 0) throw new UserError("That database has no table that its user can read.");

  const title = engine.nameQuery ? (await run([engine.nameQuery]))[0]?.name : parse(url.replace(/^\w+:/, "")).name;
  const folders = existsSync(join(root, MANIFEST_FOLDER)) ? readdirSync(join(root, MANIFEST_FOLDER)) : [];
  const sources = new Names([...Object.keys(existing?.sources ?? {}), ...folders]);
  const source = sources.claim(snakeCase(String(title ?? ""), "db", LONGEST_STEM));
  // A plain DATABASE_URL in the shell is often another project's, and would win over the env file.
  const variable =
    job.variable ?? new Names(Object.keys(existing?.env ?? {})).claim(`${source}_DATABASE_URL`.toUpperCase());
  const declaration = { secret: true, description: `The URL of the database ${source}` };
  const folder = `${MANIFEST_FOLDER}/${source}`;
  const files = {
    [`${folder}/sources.yaml`]: toYaml({
      env: own(existing?.env, variable) ? undefined : { [variable]: declaration },
      sources: { [source]: { sql: { url: `\${env.${variable}}` } } },
    }),
  };
  const imported: Imported = { files, tools: 0, changed: [], skipped: [] };

  const [stems, fileNames, names] = [new Names(), new Names(["sources"], "-"), toolNames(existing)];
  const stemOf = (label: string) => snakeCase(label, "table", LONGEST_STEM);
  // A table whose name needs no change keeps it, even if one before it is changed to the same.
  for (const table of tables) {
    const label = labelOf(table, engine);
    if (stemOf(label) === label) stems.claim(label, table.name);
  }
  for (const table of tables) {
    const tools = new TableTools(table, engine, source);
    const { label, key } = tools;
    if (tools.fields.length === 0) {
      imported.skipped.push(`${label}: ${table.comment || "it has no column that can be read"}`);
      continue;
    }
    const fillings = job.write && !table.isView ? await engine.fillings(table, ask) : undefined;
    const ways = {
      get: key.length > 0 ? [tools.get()] : [],
      list: [tools.list(await orderOf(job, tools))],
      create: fillings ? tools.create(fillings) : [],
      update: fillings && key.length > 0 ? tools.update(fillings) : [],
      delete: fillings && key.length > 0 ? [tools.delete()] : [],
    };
    if (key.length === 0 && !table.isView)
      imported.skipped.push(`${label}: it has no primary key, so no tool finds one of its rows`);

    const stem = stems.claim(stemOf(label), table.name);
    const entries: [string, Tool][] = [];
    for (const [verb, all] of Object.entries(ways)) {
      const tool = await firstAccepted(job, all);
      if (typeof tool === "string") imported.skipped.push(`${verb}_${stem}: ${tool}`);
      else if (tool) {
        const name = names.claim(`${verb}_${stem}`);
        if (name !== `${verb}_${stemOf(label)}`) imported.changed.push(`${label}: its ${verb} tool is named ${name}`);
        entries.push([name, tool]);
      }
    }
    if (entries.length === 0) continue;
    files[`${folder}/${fileNames.claim(fileStem(stem))}.yaml`] = toYaml({ tools: Object.fromEntries(entries) });
    imported.tools += entries.length;
  }
  if (imported.tools === 0) throw new UserError(`No table could be imported.\n${imported.skipped.join("\n")}`);
  return { ...imported, variable };
}
