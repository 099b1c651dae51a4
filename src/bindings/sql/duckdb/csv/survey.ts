// Goes through a file's lines once, to check that they are a table and to learn its columns.

import { Evidence, trimmed } from "./column.js";
import { type Layout, layoutOf } from "./layout.js";
import { FileFault, type Options } from "./options.js";
import type { Reading } from "./readings.js";
import { type CsvRecord, isBlank, Splitter } from "./records.js";

export interface Survey extends Layout {
  columns: { name: string; evidence: Evidence }[];
  /** How many records, blank ones too, come before the first row. DuckDB's `skip` counts these, and not lines. */
  start: number;
  /** The most cells that a line has. */
  width: number;
  spansLines: boolean;
  /** Whether the header has a space after each separator, which is then no part of a cell. */
  isSpaced: boolean;
  rows: number;
  /** The size in UTF-8 of the rows' cells, without line breaks. */
  bytes: number;
}

/** How many lines decide the layout. */
export const HEAD = 200;

export class Surveyor {
  readonly #layout: Layout;
  readonly #above: Splitter;
  readonly #splitter: Splitter;
  readonly #evidence: Evidence[] = [];
  #header?: CsvRecord;
  #first?: CsvRecord;
  #line = 0;
  #start = 0;
  #width = 1;
  #rows = 0;
  #bytes = 0;
  /** How many cells the header has, up to its last name. */
  #named = 0;

  constructor(
    head: string[],
    private readonly options: Options,
    private readonly readings: Reading[],
  ) {
    this.#layout = layoutOf(head, options, readings);
    this.#above = new Splitter(this.#layout);
    this.#splitter = new Splitter(this.#layout);
  }

  add(text: string): void {
    if (++this.#line <= this.#layout.skip) {
      this.#pass(text);
      return;
    }
    const record = this.#splitter.add(text, this.#line);
    if (!record) return;
    if (!this.#first) this.#start++;
    const { cells } = record;
    this.#width = Math.max(this.#width, cells.length);
    if (cells.every(isBlank)) return;
    if (!this.#header && this.options.header !== false) {
      this.#header = record;
      this.#named = cells.findLastIndex((cell) => !isBlank(cell)) + 1;
      return;
    }
    if (!this.#first) this.#start--;
    this.#first ??= record;
    this.#check(record, this.#first);
    this.#rows++;
    this.#bytes += Buffer.byteLength(record.line === this.#line ? cells.join("") : cells.join("").replaceAll("\n", ""));
    for (const [index, cell] of cells.entries()) {
      this.#evidence[index] ??= new Evidence(this.readings);
      if (!this.options.nullstr?.includes(trimmed(cell))) this.#evidence[index].add(cell, this.#layout.delim);
    }
  }

  /** A line above the table need not be CSV. */
  #pass(text: string): void {
    try {
      if (this.#above.add(text, this.#line)) this.#start++;
    } catch {
      this.#start++;
    }
  }

  /** Empty cells at the end of a row are allowed only if every row has them, since a stray separator also makes one. */
  #check({ line, cells }: CsvRecord, first: CsvRecord): void {
    const [header, { null_padding }] = [this.#header, this.options];
    const most = header?.cells.length ?? cells.length;
    const differs = (other: CsvRecord) => {
      const cause = `line ${line} has ${cells.length} cell${cells.length > 1 ? "s" : ""}, where line ${other.line} has ${other.cells.length}`;
      const isShort = cells.length < other.cells.length || cells.length <= most;
      const fix = isShort
        ? "Mend the file, or add null_padding = true to fill short rows with NULL."
        : "Put quotes around a cell that holds the separator.";
      const title = line === first.line && header ? ` If line ${header.line} is a title, add skip = ${line - 1}.` : "";
      return new FileFault(`${cause}. ${fix}${title}`);
    };
    if (header && cells.length > most && !cells.slice(most).every(isBlank)) throw differs(header);
    if (header && cells.length < this.#named && !null_padding) throw differs(header);
    if (cells.length !== first.cells.length && !(null_padding && cells.length <= most)) throw differs(first);
    if (!header || this.options.header) return;
    // The first column is often an index, which has no name.
    const unnamed = cells.findIndex((cell, index) => index > 0 && isBlank(header.cells[index] ?? "") && !isBlank(cell));
    if (unnamed > 0 && this.options.skip === undefined) {
      throw new FileFault(
        `line ${header.line} has no name for cell ${unnamed + 1} of line ${line}. If it is the header, add header = true. If it is a title, add skip with the number of lines above the header.`,
      );
    }
    if (this.#named > 1 && cells.every((cell, index) => cell.replace(/^\ufeff/, "") === header.cells[index]))
      throw new FileFault(`line ${line} repeats the header. Remove it, or add header = true to read it as a row.`);
  }

  /** `isWhole` says whether every line was added. */
  end(isWhole: boolean): Survey {
    if (isWhole) this.#splitter.end();
    const given = this.options.names ?? [];
    const used = this.#header ? this.#evidence.findLastIndex(({ isEmpty }) => !isEmpty) + 1 : this.#evidence.length;
    const count = Math.max(this.#named, used);
    if (given.length > count && count > 0)
      throw new FileFault(`it has ${count} columns, and names has ${given.length}.`);
    const names = Array.from(
      { length: count },
      (_, index) => given[index] || this.#header?.cells[index]?.trim().replace(/\n+/g, " ") || `column${index}`,
    );
    return {
      ...this.#layout,
      columns: distinct(names).map((name, index) => ({
        name,
        evidence: this.#evidence[index]?.settled() ?? new Evidence(this.readings),
      })),
      start: this.#start,
      width: this.#width,
      spansLines: this.#splitter.spansLines || this.#above.spansLines,
      isSpaced: this.#named > 1 && !!this.#header?.cells.slice(1, this.#named).every((cell) => cell.startsWith(" ")),
      rows: this.#rows,
      bytes: this.#bytes,
    };
  }
}

/** DuckDB ignores the case of a name. */
export const keyOf = (name: string) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** A second `id` becomes `id_1`, as in DuckDB, unless the file has a column of that name. */
function distinct(names: string[]): string[] {
  const [taken, counts] = [new Set(names.map(keyOf)), new Map<string, number>()];
  return names.map((name) => {
    let count = counts.get(keyOf(name)) ?? 0;
    while (count > 0 && taken.has(keyOf(`${name}_${count}`))) count++;
    counts.set(keyOf(name), count + 1);
    return count > 0 ? `${name}_${count}` : name;
  });
}
