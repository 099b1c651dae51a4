// Runs one statement on a libsql connection, and leaves no part of it open.

import type Database from "libsql";
import { codeOf } from "../../../util/errors.js";
import { exactJson, LongNumber } from "../../../util/numbers.js";
import type { Query, Rows } from "../dialect.js";
import { NEEDS_WRITE } from "../errors.js";
import { RowCollector } from "../rows.js";

const fitsInteger = (text: string) => /^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);

/** The driver binds every number as a float and aborts on a boolean, so integers and booleans go as bigints. */
function toParameter(value: unknown): unknown {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as number);
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (value instanceof LongNumber) return fitsInteger(String(value)) ? BigInt(String(value)) : String(value);
  return Array.isArray(value) ? exactJson(value) : value;
}

function fromColumn(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : new LongNumber(value);
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

export function counter(database: Database.Database, name: "changes" | "total_changes"): number {
  return Number((database.prepare(`select ${name}() as n`).get() as { n: number }).n);
}

/**
 * Ends a statement that was left part-way, and so holds a lock. The driver cannot reset one without stepping it, so it
 * is stepped under an interrupt. An interrupt lasts only while some statement is open, so a second is opened first:
 * without it, a statement that had just finished would run again.
 */
function halt(database: Database.Database, statement: Database.Statement): void {
  const holder = database.prepare("values (1), (2)");
  holder.iterate([]);
  // The driver documents this method, but its types leave it out.
  (database as Database.Database & { interrupt(): void }).interrupt();
  for (const open of [statement, holder]) {
    try {
      open.get([]);
    } catch (error) {
      if (codeOf(error) !== "SQLITE_INTERRUPT") throw error;
    }
  }
}

export function execute(database: Database.Database, text: string, query: Query): Rows {
  const statement = database.prepare(text).safeIntegers(true);
  const values = query.values.map(toParameter);
  const collector = new RowCollector(query);
  try {
    if (!statement.reader) statement.run(values);
    else {
      const rows = statement.raw(true).iterate(values);
      // The columns are read after the first step, which is when SQLite notices that the schema has changed.
      const columns = statement.columns().map(({ name }) => name);
      for (const row of rows) {
        // A write must run to completion, even if the rows that it returns do not fit.
        if (collector.add(columns, (row as unknown[]).map(fromColumn)) || query.write) continue;
        halt(database, statement);
        break;
      }
    }
  } catch (error) {
    // Any other error ends the statement by itself.
    if (String(codeOf(error)).startsWith("SQLITE_BUSY")) halt(database, statement);
    throw error;
  }
  return collector.result;
}

export function prepare(database: Database.Database, text: string, write: boolean): void {
  database.prepare(text);
  if (write || /^\s*explain\b/i.test(text)) return;
  const steps = database.prepare(`explain ${text}`).all() as { opcode: string; p2: number }[];
  if (steps.some(({ opcode, p2 }) => opcode === "Transaction" && p2 > 0)) throw new Error(NEEDS_WRITE);
}
