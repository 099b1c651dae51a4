// The driver's iterator costs more for each row than SQLite takes to find it. A query that passes its rows to a function
// of ours takes half the time, and can still be stopped at any row.

import type { Connection } from "./library.js";

const NAME = "toolsheet_row";
/** A function cannot have as many arguments as a query can have columns. */
export const MAX_COLUMNS = 100;

/** Returns false when it wants no more rows. */
export type OnRow = (row: unknown[]) => boolean;

let receiver: OnRow | undefined;
let failure: unknown;

/** An error must not pass through SQLite. Outside `passRows`, the function does nothing. */
function pass(...row: unknown[]): 1 | null {
  try {
    if (receiver?.(row)) return null;
  } catch (error) {
    failure = error;
  }
  return 1;
}

/** The file's own views and triggers cannot call it. */
export function addRowFunction(database: Connection): void {
  database.function(NAME, { varargs: true, useBigIntArguments: true, directOnly: true }, pass);
}

/** A query that passes on these values of each row. It gives a row of its own only once no more are wanted. */
export const passingQuery = (values: string[], from: string) => `select 1 from ${from} where ${NAME}(${values})`;

/** Runs a `passingQuery`. */
export function passRows(statement: ReturnType<Connection["prepare"]>, parameters: unknown[], onRow: OnRow): void {
  receiver = onRow;
  try {
    statement.get(...parameters);
    if (failure) throw failure;
  } finally {
    receiver = failure = undefined;
  }
}
