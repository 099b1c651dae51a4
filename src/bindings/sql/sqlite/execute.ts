// Runs one statement on a connection, and leaves no part of it open.

import { messageOf, worded } from "../../../util/errors.js";
import { exactJson, LongNumber } from "../../../util/numbers.js";
import type { Query, Rows } from "../dialect.js";
import { NEEDS_WRITE } from "../errors.js";
import { RowCollector } from "../rows.js";
import { type Filled, joinPieces } from "../statement.js";
import { textParameter, withEncodedText } from "./exact-text.js";
import type { Connection } from "./library.js";
import type { QueryCache } from "./query-cache.js";
import { MAX_COLUMNS, passingQuery, passRows } from "./row-function.js";
import { withBackticks } from "./tokens.js";
import { fromColumn } from "./values.js";

const LONGEST_KEPT = 10_000;

const fitsInteger = (text: string) => /^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);

/** The driver may bind a number as a float, so integers and booleans go as bigints. */
function toParameter(value: unknown): unknown {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as number);
  if (value instanceof LongNumber || typeof value === "bigint")
    return fitsInteger(String(value)) ? BigInt(String(value)) : String(value);
  return Array.isArray(value) ? exactJson(value) : (value ?? null);
}

export function counter(database: Connection, name: "changes" | "total_changes"): number {
  return Number(database.prepare(`select ${name}() as n`).get().n);
}

function bind({ pieces, values }: Filled) {
  const bound = values.map((value, index): [string, unknown] =>
    typeof value === "string" ? textParameter(`?${index + 1}`, value) : [`?${index + 1}`, toParameter(value)],
  );
  const text = joinPieces(pieces, (position) => bound[position - 1]?.[0] ?? `?${position}`);
  return { text, parameters: bound.map(([, value]) => value) };
}

function check(database: Connection, text: string) {
  // SQLite notices that the schema has changed only when it runs something.
  database.exec("select 1 from sqlite_master limit 0");
  const statement = database.prepare(text);
  try {
    // Otherwise a misspelt `where "stauts" <> 'open'` would compare two strings, and match every row.
    if (text.includes('"')) database.prepare(withBackticks(text));
  } catch (error) {
    throw new Error(`${messageOf(error)}. Double quotes are for names, and single quotes for text.`);
  }
  return statement;
}

function compile(database: Connection, text: string, hasRowFunction: boolean) {
  const statement = check(database, text);
  const columns = statement.columns().map(({ name }) => name);
  let isPassing = false;
  const select = (values: string[], from: string) => {
    isPassing = hasRowFunction && values.length <= MAX_COLUMNS;
    return isPassing ? passingQuery(values, from) : `select ${values} from ${from}`;
  };
  const encoded = columns.length > 0 ? withEncodedText(text, columns, select) : undefined;
  const running = encoded ? database.prepare(encoded) : statement;
  running.setReadBigInts(true);
  running.setReturnArrays(true);
  return { running, columns, isEncoded: encoded !== undefined, isPassing };
}

export type Compiled = ReturnType<typeof compile>;

/** A kept statement holds on to its last values, so one with long values is not kept. */
const isShort = (value: unknown) =>
  !(typeof value === "string" || value instanceof Uint8Array) || value.length <= LONGEST_KEPT;

export function execute(database: Connection, query: Query, cache?: QueryCache<Compiled>): Rows {
  const { text, parameters } = bind(query);
  const make = () => compile(database, text, cache !== undefined);
  const isKept = cache && isShort(text) && parameters.every(isShort);
  // The count is in the key, since a placeholder that is given no value would still have the last caller's.
  const { running, columns, isEncoded, isPassing } = isKept ? cache.get(`${parameters.length} ${text}`, make) : make();
  const collector = new RowCollector(query);
  function valuesOf(row: unknown[]): unknown[] {
    try {
      return row.map((value) => fromColumn(value, isEncoded));
    } catch (error) {
      // A write has made its changes by its first row, and merely ending it would commit them.
      if (query.write && !database.isTransaction) database.exec("begin; rollback");
      throw error;
    }
  }
  if (isPassing) {
    passRows(running, parameters, (row) => collector.add(columns, valuesOf(row)));
    return collector.result;
  }
  const rows: IterableIterator<unknown[]> = running.iterate(...parameters);
  try {
    for (const row of rows) {
      // A write must run to completion, even if the rows that it returns do not fit.
      if (collector.result.truncated || columns.length === 0) continue;
      if (!collector.add(columns, valuesOf(row)) && !query.write) break;
    }
  } finally {
    // A statement that found the file locked stays open.
    rows.return?.();
  }
  return collector.result;
}

export function prepare(database: Connection, filled: Filled, write: boolean): void {
  const { text } = bind(filled);
  check(database, text);
  if (write || /^\s*explain\b/i.test(text)) return;
  const steps: { opcode: string; p2: number }[] = database.prepare(`explain ${text}`).all();
  if (steps.some(({ opcode, p2 }) => opcode === "Transaction" && p2 > 0)) throw worded(Error, NEEDS_WRITE);
}
