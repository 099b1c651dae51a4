import type { Dict } from "../../util/json.js";
import type { Query, Rows } from "./dialect.js";

/** The characters reserved for `{"rows":[],"truncated":false,"changes":…}`. */
const WRAPPING = 60;

/** Collects rows until there are too many or their JSON is too long. */
export class RowCollector {
  readonly result: Rows = { rows: [], truncated: false };
  #room: number;
  #seen = 0;

  constructor(private readonly query: Query) {
    this.#room = query.maxCharacters - WRAPPING;
  }

  /** Returns false if the row did not fit. */
  add(columns: string[], values: unknown[]): boolean {
    if (this.result.truncated) return false;
    this.result.columns ??= distinct(columns);
    const { skip = 0, overlaps = false } = this.query;
    if (this.#seen++ < skip) return true;
    const row = Object.fromEntries(this.result.columns.map((name, index) => [name, values[index]]));
    const count = this.result.rows.length - Number(overlaps);
    if (count >= 0) this.#room -= this.#sizeOf(row, values) + 1;
    this.result.truncated = this.#room < 0 || count === this.query.maxRows;
    if (!this.result.truncated) this.result.rows.push(row);
    return !this.result.truncated;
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
