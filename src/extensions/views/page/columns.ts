// How a column's values are shown and sorted. That comes from its format and from JSON's types, and never from its name
// or from what a value looks like.
import { own } from "../../../util/json.js";
import { type ColumnConfig, type Data, isDateFormat, isNumberFormat, type Order } from "../config.js";
import { isBlank, plainText, type Row } from "./data.js";
import { dateFormat, dayOf, type Moment, momentOf } from "./dates.js";
import { compareNumbers, isNumeric, numberFormat } from "./numbers.js";

export interface Column extends ColumnConfig {
  label: string;
  kind: "text" | "number" | "date";
  /** A value that the format cannot read, such as `[masked]`, is shown as it came. */
  show(value: unknown): string;
  /** It is not given a blank. */
  compare(a: unknown, b: unknown): number;
  /** Set for a column of dates. */
  momentOf?(value: unknown): Moment | undefined;
}

export const valuesOf = (rows: Row[], name: string) =>
  rows.map((row) => own(row, name)).filter((value) => !isBlank(value));

/** Puts the values that `read` can read in order, and the others after them, as text. */
function comparer<T>(read: (value: unknown) => T | undefined, compare: (a: T, b: T) => number, locale?: string) {
  const collator = new Intl.Collator(locale, { numeric: true });
  return (a: unknown, b: unknown) => {
    const [first, second] = [read(a), read(b)];
    if (first !== undefined && second !== undefined) return compare(first, second);
    if (first === second) return collator.compare(plainText(a), plainText(b));
    return first === undefined ? 1 : -1;
  };
}

function dateColumn({ format }: ColumnConfig, locale?: string) {
  // Sorting reads each value many times.
  const moments = new Map<unknown, Moment | undefined>();
  function read(value: unknown): Moment | undefined {
    if (!moments.has(value)) {
      const moment = momentOf(value);
      moments.set(value, moment && format === "date" ? dayOf(moment) : moment);
    }
    return moments.get(value);
  }
  const textOf = dateFormat(locale);
  return {
    kind: "date" as const,
    momentOf: read,
    show(value: unknown) {
      const moment = read(value);
      return moment ? textOf(moment) : plainText(value);
    },
    compare: comparer(read, (a, b) => a.instant - b.instant, locale),
  };
}

function numberColumn(config: ColumnConfig, locale?: string) {
  const textOf = config.format ? numberFormat(config, locale) : plainText;
  return {
    kind: "number" as const,
    show: (value: unknown) => (isNumeric(value) ? textOf(value) : plainText(value)),
    compare: comparer((value) => (isNumeric(value) ? value : undefined), compareNumbers, locale),
  };
}

/** `holdsNumbers` counts only for a column that has no format. */
export function columnOf(config: ColumnConfig, holdsNumbers: boolean, locale?: string): Column {
  const { name, label = name, format } = config;
  if (isDateFormat(format)) return { ...config, label, ...dateColumn(config, locale) };
  if (format ? isNumberFormat(format) : holdsNumbers) return { ...config, label, ...numberColumn(config, locale) };
  const { compare } = new Intl.Collator(locale, { numeric: true });
  return { ...config, label, kind: "text", show: plainText, compare: (a, b) => compare(plainText(a), plainText(b)) };
}

/** Gives a column of the data, from what the view says of it, and else from what its type says. */
export type ColumnMaker = (said: ColumnConfig) => Column;

export function columnMaker({ rows, numbers = [] }: Data, typed: ColumnConfig[] = [], locale?: string): ColumnMaker {
  return (said) => {
    const { name } = said;
    const type = typed.find((column) => column.name === name);
    const holdsNumbers = numbers.includes(name) || rows.some((row) => typeof own(row, name) === "number");
    const config = { ...said, label: said.label ?? type?.label, format: said.format ?? type?.format };
    return columnOf(config, holdsNumbers, locale);
  };
}

/** The rows in the order of a column. Blanks come last in both directions. */
export function sortedBy(rows: Row[], column: Column, direction: Order["direction"]): Row[] {
  return rows.toSorted((first, second) => {
    const [a, b] = [own(first, column.name), own(second, column.name)];
    if (isBlank(a) || isBlank(b)) return Number(isBlank(a)) - Number(isBlank(b));
    return direction * column.compare(a, b);
  });
}
