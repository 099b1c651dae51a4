// The one rule for types: a column has one only if its values have one reading, which that type holds without loss.

import { likeOf, type Reading } from "./readings.js";

/** What programs write for a missing value. Each may also be meant as text, as NA is for Namibia. */
const PLACEHOLDER = /^(-|#?n\/?a|nan|null|none|#(div\/0|value|ref|num)!)$/i;

/** What the values of a column, in one file or several, say about its type. */
export class Evidence {
  isEmpty = true;
  #hasValues = false;
  /** The readings that every value fits, apart from the placeholders. */
  #fitting: Reading[];
  readonly #proven = new Set<Reading>();
  /** Values that need no second test. */
  readonly #seen = new Set<string>();
  readonly #placeholders = new Set<string>();

  constructor(readings: Reading[]) {
    this.#fitting = readings;
  }

  add(cell: string, delim: string): void {
    if (this.#fitting.length === 0 && !this.isEmpty) return;
    const text = likeOf(trimmed(cell));
    if (text === "" || this.#seen.has(text)) return;
    if (this.#seen.size === 4096) this.#seen.clear();
    this.#seen.add(text);
    this.isEmpty = false;
    if (PLACEHOLDER.test(text)) {
      this.#placeholders.add(text);
      return;
    }
    this.#hasValues = true;
    if (!this.#fitting.every(({ fits }) => fits(text))) this.#fitting = this.#fitting.filter(({ fits }) => fits(text));
    for (const reading of this.#fitting)
      if (reading.proves && !this.#proven.has(reading) && reading.proves(text, delim)) this.#proven.add(reading);
  }

  /** Frees what only `add` needs, since evidence is kept for later statements. */
  settled(): this {
    this.#seen.clear();
    return this;
  }

  merge(other: Evidence): void {
    this.isEmpty &&= other.isEmpty;
    this.#hasValues ||= other.#hasValues;
    for (const text of other.#placeholders) this.#placeholders.add(text);
    this.#fitting = this.#fitting.filter((reading) => other.#fitting.includes(reading));
    for (const reading of other.#proven) this.#proven.add(reading);
  }

  /** The column's reading. Without one it is text, and `choices` has the options that would give it a type. */
  verdict(): { reading?: Reading; choices: string[] } {
    if (!this.#hasValues || this.#fitting.length === 0) return { choices: [] };
    if (this.#placeholders.size > 0) return { choices: [`nullstr = ['${[...this.#placeholders].join("', '")}']`] };
    const choices = [...new Set(this.#fitting.flatMap(({ option }) => option ?? []))];
    const reading = this.#fitting.find((one) =>
      one.proves ? this.#proven.has(one) : !one.option || choices.length === 1,
    );
    return reading ? { reading, choices: [] } : { choices };
  }
}

/** Without the spaces around it, as SQL's `trim(text, ' ')` gives it. */
export function trimmed(cell: string): string {
  let [start, end] = [0, cell.length];
  while (cell[start] === " ") start++;
  while (end > start && cell[end - 1] === " ") end--;
  return cell.slice(start, end);
}
