import type { Dict } from "../../util/json.js";
import type { Query, Rows } from "./dialect.js";

/** The characters reserved for `{"rows":[],"truncated":false,"changes":…}`. */
const WRAPPING = 60;

/** Collects rows until there are too many or their JSON is too long. */
export class RowCollector {
  readonly result: Rows = { rows: [], truncated: false };
  /** What is left after the rows that have been measured. */
  #room: number;
  /** How many of the rows have been measured, or count towards no limit. */
  #measured: number;
  /** The most that the others can take. Measuring costs more than reading, so it waits until that may be too much. */
  #atMost = 0;
  #seen = 0;
  /** A row of nulls. A copy of it is quick to make, and has even a column named `__proto__` as its own. */
  #blank: Dict = {};
  /** The most that a row takes, other than for its values. */
  #blankSize = 0;

  constructor(private readonly query: Query) {
    this.#room = query.maxCharacters - WRAPPING;
    this.#measured = Number(query.overlaps ?? false);
  }

  /** Returns false if the row did not fit. */
  add(columns: string[], values: unknown[]): boolean {
    const { result } = this;
    if (result.truncated) return false;
    result.columns ??= this.#start(columns);
    const { skip = 0, overlaps = false } = this.query;
    if (this.#seen++ < skip) return true;
    const row = { ...this.#blank };
    let index = 0;
    for (const name of result.columns) row[name] = values[index++];
    const count = result.rows.length - Number(overlaps);
    if (count >= 0) this.#makeRoom(row, values);
    result.truncated = this.#room < 0 || count === this.query.maxRows;
    if (!result.truncated) result.rows.push(row);
    return !result.truncated;
  }

  #start(columns: string[]): string[] {
    const names = distinct(columns);
    this.#blank = Object.fromEntries(names.map((name) => [name, null]));
    this.#blankSize = names.reduce((size, name) => size + longestJsonOf(name) + 2, 2);
    return names;
  }

  #makeRoom(row: Dict, values: unknown[]): void {
    let atMost = this.#blankSize + 1;
    for (const value of values) atMost += longestJsonOf(value);
    if (this.#atMost + atMost < this.#room) {
      this.#atMost += atMost;
      return;
    }
    const { rows } = this.result;
    // The list has two brackets, and one comma fewer than it has rows.
    if (rows.length > this.#measured) this.#room -= JSON.stringify(rows.slice(this.#measured)).length - 1;
    this.#room -= this.#sizeOf(row, values) + 1;
    this.#measured = rows.length + 1;
    this.#atMost = 0;
  }

  #sizeOf(row: Dict, values: unknown[]): number {
    let mayHoldBytes = false;
    for (const value of values) {
      // A value that cannot fit is not copied just to be measured.
      if ((typeof value === "string" || value instanceof Uint8Array) && value.length > this.#room) return value.length;
      mayHoldBytes ||= typeof value === "object" && value !== null;
    }
    return JSON.stringify(row, mayHoldBytes ? withBytesAsText : undefined).length;
  }
}

/** An escape has six characters, and no number has more than 25. An object has to be measured. */
function longestJsonOf(value: unknown): number {
  if (typeof value === "string") return value.length * 6 + 2;
  return typeof value === "object" && value !== null ? Number.POSITIVE_INFINITY : 25;
}

/**
 * Stands in for bytes with text as long as their base64, so that a row can be measured. The real encoding comes later,
 * after the bytes have been searched for secrets.
 */
function withBytesAsText(this: Dict, key: string, value: unknown): unknown {
  const original = this[key];
  return original instanceof Uint8Array ? "=".repeat(Math.ceil(original.length / 3) * 4) : value;
}

/** Makes column names unique, so that `select a.id, b.id` gives `id` and `id_2` and loses neither. */
export function distinct(columns: string[]): string[] {
  const names = new Set<string>();
  for (const column of columns) {
    let name = column;
    for (let count = 2; names.has(name); count++) name = `${column}_${count}`;
    names.add(name);
  }
  return [...names];
}
