// Turns the files that a path names into one table: its columns, and the SQL that gives its rows.

import { type DuckDBConnection, quotedIdentifier, quotedString } from "@duckdb/node-api";
import { Evidence } from "./column.js";
import { type CsvFile, cellAt, fileAt, filesAt, listOf, rowsOf, sharedReadings } from "./files.js";
import type { Options } from "./options.js";
import { formatsOf, type Reading } from "./readings.js";
import { keyOf } from "./survey.js";

interface Column {
  name: string;
  reading?: Pick<Reading, "type" | "sql">;
  /** The options that would give a type to a column that is text for want of one. */
  choices: string[];
}

export interface CsvTable {
  files: CsvFile[];
  columns: { name: string; type: string; doubt?: string }[];
  sql: string;
}

/** The keys and values of the folders such as `year=2026/` in a path. */
const partitionsOf = (path: string) =>
  [...path.matchAll(/(?<=^|[/\\])([^/\\=?]+)=([^/\\=?]*)(?=[/\\])/g)].map(([, name = "", value = ""]) => ({
    name,
    value,
  }));

/** Each column's evidence from every file, by its key. */
function joined(files: CsvFile[], options: Options): Map<string, { name: string; evidence: Evidence }> {
  const columns = new Map<string, { name: string; evidence: Evidence }>();
  const evidenceOf = (name: string) => {
    const column = columns.get(keyOf(name)) ?? {
      name,
      evidence: new Evidence(options.all_varchar ? [] : sharedReadings(options)),
    };
    columns.set(keyOf(name), column);
    return column.evidence;
  };
  for (const file of files) for (const { name, evidence } of file.columns) evidenceOf(name).merge(evidence);
  for (const { name, value } of files.flatMap(({ path }) => partitionsOf(path)))
    evidenceOf(name).add(/^(NULL|__HIVE_DEFAULT_PARTITION__)$/.test(value) ? "" : value, ",");
  return columns;
}

/** The rows of every file as text, with the columns in the order of `keys`. Files that are laid out alike share a scan. */
function textOf(files: CsvFile[], keys: string[], options: Options): string {
  const groups = new Map<string, CsvFile[]>();
  for (const file of files.filter(({ rows }) => rows > 0)) {
    const names = [file.columns, partitionsOf(file.path)].map((list) => list.map(({ name }) => name));
    const key = JSON.stringify([names, file.delim, file.start, file.width, file.spansLines, file.isSpaced, file.base]);
    if (!groups.get(key)?.push(file)) groups.set(key, [file]);
  }
  const scans = [...groups.values()].map((group) => {
    const [file] = group as [CsvFile];
    const partitions = partitionsOf(file.path);
    const cells = new Map(partitions.map(({ name }) => [keyOf(name), quotedIdentifier(name)]));
    const nulls = options.nullstr?.length ? listOf(options.nullstr) : undefined;
    for (const [index, { name }] of file.columns.entries()) {
      const cell = file.isSpaced && index > 0 ? `nullif(ltrim(${cellAt(index)}, ' '), '')` : cellAt(index);
      cells.set(keyOf(name), nulls ? `if(trim(${cell}, ' ') in ${nulls}, null, ${cell})` : cell);
    }
    const more = `filename = 'file name', hive_partitioning = ${partitions.length > 0}${partitions.length > 0 ? ", hive_types_autocast = false" : ""}`;
    const paths = group.map(({ path }) => path);
    return `select ${keys.map((key) => cells.get(key) ?? "null::varchar")}, "file name" from ${rowsOf(paths, file, more)}`;
  });
  const none = `select ${keys.map(() => "null::varchar")}, '' where false`;
  return `(${scans.join(" union all ") || none}) as cells(${keys.map((_, index) => `c${index}`)}, file)`;
}

const valueAt = (index: number) => `nullif(trim(c${index}, ' '), '')`;

/** Gives a format that the query names to each column whose values all have it. */
async function applyFormats(connection: DuckDBConnection, columns: Column[], text: string, options: Options) {
  const { dateformat, timestampformat } = options;
  const choices = [
    dateformat && { option: "dateformat", type: "timestamp", formats: formatsOf(dateformat) },
    dateformat && { option: "dateformat", type: "date", formats: [dateformat] },
    timestampformat && {
      option: "timestampformat",
      type: /%[zZ]/.test(timestampformat) ? "timestamptz" : "timestamp",
      formats: [timestampformat],
    },
  ].flatMap((choice) => choice || []);
  const unused = new Set(choices.map(({ option }) => option));
  for (const { option, type, formats } of choices) {
    const tests = columns.map((_, index) => {
      const value = valueAt(index);
      // DuckDB reads the year of 1/2/26 as the year 26.
      return `bool_and(coalesce(year(try_strptime(${value}, ${listOf(formats)})) >= 1000, false)) filter (${value} is not null)`;
    });
    const [fits = []] = (await connection.runAndReadAll(`select ${tests} from ${text}`)).getRows();
    if (fits.includes(true) || fits.every((fit) => fit === null)) unused.delete(option);
    for (const column of columns.filter((_, index) => fits[index]))
      Object.assign(column, {
        choices: [],
        reading: { type, sql: (value: string) => `strptime(${value}, ${listOf(formats)})` },
      });
  }
  for (const option of unused) throw new Error(`No column has only values of this ${option}.`);
}

export async function tableAt(
  connection: DuckDBConnection,
  paths: string[],
  options: Options,
  maxLines: number,
): Promise<CsvTable> {
  const files: CsvFile[] = [];
  for (const pattern of paths)
    for (const path of await filesAt(connection, pattern))
      files.push(await fileAt(connection, path, options, maxLines));
  const found = joined(files, options);
  if (found.size === 0) throw new Error(`${paths.map(quotedString).join(", ")} is empty.`);
  if (options.filename && found.has("filename")) throw new Error("The file already has a column named filename.");

  const text = textOf(files, [...found.keys()], options);
  const columns: Column[] = [...found.values()].map(({ name, evidence }) => ({ name, ...evidence.verdict() }));
  if (!options.all_varchar) await applyFormats(connection, columns, text, options);
  const values = columns.map(({ name, reading }, index) => {
    const value = reading ? `(${reading.sql?.(valueAt(index)) ?? valueAt(index)})::${reading.type}` : `c${index}`;
    return `${value} as ${quotedIdentifier(name)}`;
  });
  const doubtOf = ({ name, choices }: Column) =>
    `${quotedIdentifier(name)} is text, since its values have no one reading. To give it a type, add ${choices.join(" or ")} to read_csv(${quotedString(paths[0] ?? "")}, …).`;
  return {
    files,
    columns: columns.map((column) => ({
      name: column.name,
      type: column.reading?.type ?? "varchar",
      doubt: column.choices.length > 0 ? doubtOf(column) : undefined,
    })),
    sql: `select ${values}${options.filename ? ", cells.file as filename" : ""} from ${text}`,
  };
}
