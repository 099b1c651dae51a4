// Finds a file's separator and header in its first lines, or says which option must tell.

import { trimmed } from "./column.js";
import { FileFault, type Options } from "./options.js";
import type { Reading } from "./readings.js";
import { type CsvRecord, isBlank, type Marks, Splitter } from "./records.js";

export interface Layout extends Marks {
  /** How many lines come before the table, which starts with its header if it has one. */
  skip: number;
}

const SEPARATORS = [",", ";", "\t", "|"];
const YEAR = /^(19|20)\d\d$/;

const filled = ({ cells }: CsvRecord) => cells.filter((cell) => !isBlank(cell));

/** The records that are not blank. A line with a fault is passed over, since the full reading reports it. */
function recordsIn(lines: string[], skip: number, marks: Marks): CsvRecord[] {
  const splitter = new Splitter(marks);
  return lines.slice(skip).flatMap((text, index) => {
    try {
      const record = splitter.add(text, skip + index + 1);
      return record && filled(record).length > 0 ? [record] : [];
    } catch {
      return [];
    }
  });
}

/** The separator that splits the most lines, and then the one that splits them most evenly. */
function separatorOf(recordsBy: (delim: string) => CsvRecord[]): string {
  const scored = SEPARATORS.flatMap((delim) => {
    const widths = recordsBy(delim).map(({ cells }) => cells.length);
    const split = widths.filter((width) => width > 1);
    // In a file of one column, a single value may hold anything.
    if (split.length === 0 || (split.length === 1 && widths[0] === 1 && widths.length > 2)) return [];
    return [{ delim, split: split.length, even: split.filter((width) => width === split.at(-1)).length }];
  });
  const [best, next] = scored.sort((a, b) => b.split - a.split || b.even - a.even);
  if (best && best.split === next?.split && best.even === next.even) {
    const choices = [best, next].map(({ delim }) => `delim = '${delim.replace("\t", "\\t")}'`);
    throw new FileFault(`two separators split its lines equally well. Add ${choices.join(" or ")}.`);
  }
  return best?.delim ?? ",";
}

export function layoutOf(lines: string[], options: Options, readings: Reading[]): Layout {
  const { quote = '"', escape: mark = quote } = options;
  const declared = /^"?sep=(.)"?[,;\t]*$/i.exec(lines[0] ?? "")?.[1];
  const start = Math.max(options.skip ?? 0, declared ? 1 : 0);
  const recordsBy = (delim: string) => recordsIn(lines, start, { delim, quote, escape: mark });
  const delim = options.delim ?? declared ?? separatorOf(recordsBy);
  const records = recordsBy(delim);
  const readingsOf = (cell = "") => readings.filter(({ fits }) => fits(trimmed(cell)));

  const isTold = options.skip !== undefined || options.header === false;
  const [first, below] = isTold ? records : withoutTitle(records, (cell) => readingsOf(cell).length > 0, options);
  const isLikeBelow = (cell: string, index: number) => {
    const under = below?.cells[index];
    // Years are common names for columns.
    if (YEAR.test(trimmed(cell)) && !YEAR.test(trimmed(under ?? ""))) return false;
    return readingsOf(cell).some(({ fits }) => under === undefined || fits(trimmed(under)));
  };
  if (options.header === undefined && first?.cells.some(isLikeBelow)) {
    throw new FileFault(
      `line ${first.line} looks like a row of values. If the file has no header, add header = false. If that is its header, add header = true.`,
    );
  }
  return { delim, quote, escape: mark, skip: first ? first.line - 1 : start };
}

/** A title is lines of one cell, above a header that a blank line or a row of values sets apart. */
function withoutTitle(records: CsvRecord[], isValue: (cell: string) => boolean, options: Options): CsvRecord[] {
  // A table of an index and one column has a header such as `,amount`.
  const at = records.findIndex(
    (record) => filled(record).length > 1 || (record.cells.length === 2 && record.cells[0] === ""),
  );
  const [above, header, below] = at > 0 ? records.slice(at - 1) : [];
  if (!above || !header) return records;
  const isApart = below && (header.line > above.line + 1 || below.cells.some(isValue));
  if (isApart && !header.cells.some(isValue)) return records.slice(at);
  if (options.header && records[0]?.cells.length === header.cells.length) return records;
  throw new FileFault(
    `line ${header.line} has more cells than the lines above it. If those are a title, add skip = ${header.line - 1}. If the file has one column, add a delim that is not in it. Otherwise add skip = 0.`,
  );
}
