// Splits a file's lines into cells, to learn its layout and types. The rows of a query come from DuckDB's own reader.

import { FileFault } from "./options.js";

export interface Marks {
  delim: string;
  quote: string;
  escape: string;
}

export interface CsvRecord {
  /** Where it starts, counted from 1. */
  line: number;
  /** A line break within quotes is given as LF. */
  cells: string[];
}

export const isBlank = (cell: string) => /^[ \t\n]*$/.test(cell);

export class Splitter {
  /** Whether a quoted cell has held a line break. */
  spansLines = false;
  /** The record whose last cell has an open quote. */
  #open?: CsvRecord;

  constructor(private readonly marks: Marks) {}

  /** Gives the record that this line ends, if it ends one. */
  add(text: string, line: number): CsvRecord | undefined {
    const { delim, quote } = this.marks;
    if (!this.#open && !(quote && text.includes(quote))) return { line, cells: text.split(delim) };
    const record = this.#open ?? { line, cells: [] };
    let started = this.#open?.cells.pop();
    this.#open = undefined;
    for (let at = 0; at <= text.length; at++, started = undefined) {
      // DuckDB allows one space before an opening quote, and any number after a closing one.
      const opening = text[at] === " " && delim !== " " ? at + 1 : at;
      if (started === undefined && text[opening] !== quote) {
        const next = text.indexOf(delim, at);
        const end = next < 0 ? text.length : next;
        record.cells.push(text.slice(at, end));
        at = end;
        continue;
      }
      const [cell, end] = this.#quoted(text, started === undefined ? opening + 1 : at);
      record.cells.push(started === undefined ? cell : `${started}\n${cell}`);
      if (end === undefined) {
        [this.#open, this.spansLines] = [record, true];
        return undefined;
      }
      for (at = end; text[at] === " " && delim !== " "; ) at++;
      if (at < text.length && text[at] !== delim) throw quoteFault(`line ${line} has text after a closing quote`);
    }
    return record;
  }

  end(): void {
    if (this.#open) throw quoteFault(`a quote in the row at line ${this.#open.line} is never closed`);
  }

  /** The text up to the closing quote, and the place after that quote if it is on this line. */
  #quoted(text: string, start: number): [string, number?] {
    const { quote, escape: mark } = this.marks;
    let [cell, from] = ["", start];
    for (let at = start; at < text.length; at++) {
      if (text[at] === mark && (text[at + 1] === quote || text[at + 1] === mark)) {
        cell += text.slice(from, at);
        from = ++at;
      } else if (text[at] === quote) return [cell + text.slice(from, at), at + 1];
    }
    return [cell + text.slice(from)];
  }
}

const quoteFault = (cause: string) =>
  new FileFault(
    `${cause}. If quotes are only text in this file, add quote = ''. If it writes them as \\", add escape = '\\'.`,
  );
