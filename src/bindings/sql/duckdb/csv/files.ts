// Finds and surveys CSV files. Only DuckDB opens them, so its limits on paths hold here too.

import { statSync } from "node:fs";
import { type DuckDBConnection, quotedString } from "@duckdb/node-api";
import { messageOf } from "../../../../util/errors.js";
import { escapeGlob } from "../access.js";
import { FileFault, type Options } from "./options.js";
import { type Reading, readingsFor } from "./readings.js";
import { HEAD, type Survey, Surveyor } from "./survey.js";

interface Scanned extends Survey {
  /** The options of DuckDB's reader that gave its lines. */
  base: string;
  /** False if only its first lines were surveyed. */
  isWhole: boolean;
}

export interface CsvFile extends Scanned {
  path: string;
  /** Changes whenever the file does. */
  stamp: string;
}

export const listOf = (texts: string[]) => `[${texts.map(quotedString).join(", ")}]`;

async function glob(connection: DuckDBConnection, pattern: string): Promise<string[]> {
  const reader = await connection.runAndReadAll("select file from glob($1) order by file", [pattern]);
  return reader.getRows().map(([file]) => String(file));
}

/** Whether a path that could be a pattern, such as `report[1].csv`, is a file's own name. */
export async function isLiteral(connection: DuckDBConnection, path: string): Promise<boolean> {
  return escapeGlob(path) !== path && (await glob(connection, escapeGlob(path)).catch(() => [])).length > 0;
}

export async function filesAt(connection: DuckDBConnection, path: string): Promise<string[]> {
  const files = (await isLiteral(connection, path)) ? [path] : await glob(connection, path);
  if (files.length === 0) throw new Error(`No file matches ${quotedString(path)}.`);
  return files;
}

export function stampOf(path: string): string {
  const stats = statSync(path.replace(/^file:\/\//, ""), { bigint: true, throwIfNoEntry: false });
  return [stats?.ino, stats?.size, stats?.mtimeNs, stats?.ctimeNs].join();
}

/** The options with which DuckDB guesses nothing, and takes any mix of line ends. */
const baseOf = ({ encoding = "utf-8" }: Options) =>
  `auto_detect = false, header = false, comment = '', strict_mode = false, encoding = ${quotedString(encoding)}`;

export const cellAt = (index: number) => `"cell ${index}"`;

/** The rows of files that have one layout, with every cell as text. `more` has further options of `read_csv`. */
export function rowsOf(paths: string[], file: Scanned, more = "hive_partitioning = false"): string {
  const cells = Array.from({ length: file.width }, (_, index) => cellAt(index));
  return `system.main.read_csv(${listOf(paths.map(escapeGlob))}, ${file.base}, ${more},
    delim = ${quotedString(file.delim)}, quote = ${quotedString(file.quote)}, escape = ${quotedString(file.escape)},
    skip = ${file.start}, null_padding = true, parallel = ${!file.spansLines},
    columns = {${cells.map((cell) => `${cell}: 'varchar'`)}})
    where coalesce(${cells.map((cell) => `nullif(ltrim(${cell}, ' \t\r\n'), '')`)}) is not null`;
}

/** The separator is a code point that no text may hold. */
const linesOf = (path: string, base: string) =>
  `read_csv(${quotedString(escapeGlob(path))}, ${base}, hive_partitioning = false, parallel = false,
    delim = '\uffff', quote = '', escape = '', columns = {line: 'varchar'})`;

/**
 * If the first line ends in CR LF, DuckDB drops the character after any lone CR. Told that lines end in LF, it drops
 * nothing, but counts each CR LF as two lines. So that is kept for the files in which it makes a difference.
 */
async function losslessBase(connection: DuckDBConnection, path: string, options: Options, maxLines: number) {
  const [usual, other] = [baseOf(options), `${baseOf(options)}, new_line = '\\n'`];
  const limit = Number.isFinite(maxLines) ? `limit ${maxLines}` : "";
  const digest = (base: string) =>
    `(select sum(hash(line)) from (from ${linesOf(path, base)} where line <> '' ${limit}))`;
  // Dropping a part of a character is an error. Any other error comes again when the lines are read.
  const reader = await connection
    .runAndReadAll(`select ${digest(usual)} is not distinct from ${digest(other)}`)
    .catch(() => undefined);
  return reader?.getRows()[0]?.[0] ? usual : other;
}

const ENCODINGS = "Save it as UTF-8, or add encoding = 'latin-1' or encoding = 'utf-16'.";

async function scan(connection: DuckDBConnection, path: string, options: Options, maxLines: number): Promise<Scanned> {
  const base = await losslessBase(connection, path, options, maxLines);
  const head: string[] = [];
  let [surveyor, count]: [Surveyor | undefined, number] = [undefined, 0];
  const begin = () => {
    const begun = new Surveyor(head, options, sharedReadings(options));
    for (const line of head) begun.add(line);
    return begun;
  };
  const result = await connection.stream(`select coalesce(line, '') from ${linesOf(path, base)}`);
  try {
    for await (const chunk of result) {
      for (const line of chunk.getColumnValues(0) as string[]) {
        count++;
        if (line.includes("\0")) throw new FileFault(`line ${count} has a NUL byte, as UTF-16 text does. ${ENCODINGS}`);
        if (surveyor) surveyor.add(line);
        else if (head.push(line) === HEAD + (options.skip ?? 0)) surveyor = begin();
      }
      if (count >= maxLines) break;
    }
  } finally {
    result.closeSync();
  }
  const isWhole = count < maxLines;
  const found = { ...(surveyor ?? begin()).end(isWhole), base, isWhole };
  if (isWhole && found.rows > 0) await compare(connection, path, found);
  return found;
}

/** The survey and DuckDB each split the lines. If they ever differ, the types and checks are about other cells. */
async function compare(connection: DuckDBConnection, path: string, found: Scanned): Promise<void> {
  const cells = Array.from({ length: found.width }, (_, index) => cellAt(index));
  const bytes = `strlen(replace(replace(concat(${cells}), '\r', ''), '\n', ''))`;
  const reader = await connection.runAndReadAll(`select count(*), sum(${bytes}) from ${rowsOf([path], found)}`);
  if (reader.getRows().join() !== [found.rows, found.bytes].join())
    throw new FileFault(
      "its quotes or line ends can be read in two ways, or it is being written. Save it again as CSV.",
    );
}

/** DuckDB's own message quotes the line, and advises options that do not apply. */
function causeOf(error: unknown): string | undefined {
  const message = messageOf(error);
  if (error instanceof FileFault) return message;
  if (/not (latin-1|utf-16) encoded/i.test(message))
    return "it is not in that encoding. Windows-1252's € and curly quotes are not Latin-1. Save it as UTF-8.";
  if (/invalid unicode|not utf-8|utf-16/i.test(message)) return `it is not UTF-8 text. ${ENCODINGS}`;
  if (/maximum line size/i.test(message)) return "a row is longer than 2 MB.";
  return /CSV Error on Line: \d+/.exec(message)?.[0].concat(".");
}

const readingsByMarks = new Map<string, Reading[]>();

/** Evidence from several files can be merged only if it is about the same objects. */
export function sharedReadings(options: Options): Reading[] {
  const key = JSON.stringify([options.decimal_separator, options.thousands]);
  const readings = readingsByMarks.get(key) ?? readingsFor(options);
  readingsByMarks.set(key, readings);
  return readings;
}

const surveyed = new Map<string, CsvFile>();
/** How many columns may be remembered, over all files. */
const MAX_COLUMNS = 100_000;
let columnCount = 0;

function remember(key: string, file: CsvFile): void {
  columnCount += file.width;
  if (columnCount > MAX_COLUMNS) {
    surveyed.clear();
    columnCount = file.width;
  }
  surveyed.set(key, file);
}

/** A file is surveyed again only once it has changed. */
export async function fileAt(
  connection: DuckDBConnection,
  path: string,
  options: Options,
  maxLines: number,
): Promise<CsvFile> {
  const [key, stamp] = [JSON.stringify([path, options]), stampOf(path)];
  const known = surveyed.get(key);
  if (known?.stamp === stamp && (known.isWhole || Number.isFinite(maxLines))) return known;
  try {
    const file = { ...(await scan(connection, path, options, maxLines)), path, stamp };
    remember(key, file);
    return file;
  } catch (error) {
    const cause = causeOf(error);
    if (!cause) throw error;
    const how = / add /i.test(cause) ? ` Options go in read_csv(${quotedString(path)}, …).` : "";
    throw new Error(`${quotedString(path)} cannot be read: ${cause}${how}`);
  }
}
