import { own } from "../../../util/json.js";
import type { Column } from "./columns.js";
import { isBlank, plainText, type Row } from "./data.js";
import { momentOf } from "./dates.js";
import { compareNumbers, hundredthOf, isNumeric } from "./numbers.js";

/** What the reader has typed: one text for all columns, and one for each by its name. */
export interface Filters {
  anywhere: string;
  columns: Map<string, string>;
}

export const NO_FILTERS: Filters = { anywhere: "", columns: new Map() };

type Test = (value: unknown) => boolean;

/** Text as a filter compares it: without case or accents, and with one kind of space. */
const folded = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/\s+/g, " ").toLowerCase();

/** A value as it is shown and as it came. They are kept, since each key that is typed filters again. */
const knownForms = new WeakMap<Column, Map<unknown, string[]>>();
function formsOf(value: unknown, column: Column): string[] {
  const known = knownForms.get(column) ?? new Map<unknown, string[]>();
  knownForms.set(column, known);
  const forms = known.get(value) ?? (isBlank(value) ? [""] : [column.show(value), plainText(value)].map(folded));
  known.set(value, forms);
  return forms;
}

function containing(typed: string, column: Column): Test {
  const text = folded(typed);
  // "5 Jul" is not in "15 Jul", though "234" is in "100234".
  const start = /^\d+\D/.test(text) ? String.raw`(?<!\d)` : "";
  const pattern = new RegExp(start + text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return (value) => formsOf(value, column).some((form) => pattern.test(form));
}

/** A number that was typed as the column shows its own. */
function typedNumber(typed: string, { format }: Column, locale?: string): string | undefined {
  const parts = format ? new Intl.NumberFormat(locale).formatToParts(1234567.8) : [];
  const sign = (type: string) => parts.find((part) => part.type === type)?.value;
  const digits = typed.replace(/[\s%\p{Sc}]/gu, "").replaceAll(sign("group") ?? "", "");
  const number = digits.replace(sign("decimal") ?? ".", ".");
  if (!isNumeric(number)) return undefined;
  return format === "percent" ? hundredthOf(number) : number;
}

/** Gives how a value compares with what was typed, or NaN. It is undefined if that is no number or date. */
function comparedWith(typed: string, column: Column, locale?: string): ((value: unknown) => number) | undefined {
  const number = column.kind === "number" ? typedNumber(typed, column, locale) : undefined;
  if (number !== undefined) return (value) => (isNumeric(value) ? compareNumbers(value, number) : Number.NaN);
  if (column.kind !== "date" || !(momentOf(typed) || /^\d{4}$/.test(typed))) return undefined;
  // Dates are compared as written, and only as far as was typed, so `<=2025-07` takes in all of July.
  const startOf = (text: string) => text.toUpperCase().replace("T", " ").slice(0, typed.length);
  return (value) => {
    if (!momentOf(value)) return Number.NaN;
    const [a, b] = [startOf(String(value)), startOf(typed)];
    return Number(a > b) - Number(a < b);
  };
}

function columnTest(typed: string, column: Column, locale?: string): Test {
  const [, operator, operand = ""] = /^([<>]=?|=)\s*(.*)$/.exec(typed) ?? [];
  if (!operator) return containing(typed, column);
  const compare = comparedWith(operand, column, locale);
  if (!compare && operator === "=") return (value) => formsOf(value, column).includes(folded(operand));
  if (!compare) return containing(typed, column);
  return (value) => {
    const order = compare(value);
    return !Number.isNaN(order) && operator.includes(order < 0 ? "<" : order > 0 ? ">" : "=");
  };
}

/** The rows that pass every filter. */
export function filtered(rows: Row[], columns: Column[], filters: Filters, locale?: string): Row[] {
  const inRow =
    ({ name }: Column, test: Test) =>
    (row: Row) =>
      test(own(row, name));
  const tests = columns.flatMap((column) => {
    const typed = filters.columns.get(column.name)?.trim();
    return typed ? inRow(column, columnTest(typed, column, locale)) : [];
  });
  const anywhere = filters.anywhere.trim();
  if (anywhere) {
    const cells = columns.map((column) => inRow(column, containing(anywhere, column)));
    tests.push((row) => cells.some((test) => test(row)));
  }
  return rows.filter((row) => tests.every((test) => test(row)));
}
