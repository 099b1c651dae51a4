import type { Data } from "../config.js";
import { type Column, valuesOf } from "./columns.js";
import { countOf, isPartial, type Row } from "./data.js";
import { isNumeric, sumOf } from "./numbers.js";

export interface Totals {
  /** Says which rows were added up, unless those are all that there are. */
  label: string;
  /** By the name of the column. A sum is undefined if the column has no number. */
  sums: Map<string, string | undefined>;
  notes: string[];
}

/** The sums over the rows that passed the filters, on every page. */
export function totalsOf(rows: Row[], data: Data, columns: Column[], locale?: string): Totals {
  const count = (noun: string) => countOf(rows.length, noun, locale);
  const isFiltered = rows.length < data.rows.length;
  const scope = isFiltered ? ` of ${count("filtered row")}` : isPartial(data) ? ` of ${count("row")}` : "";
  const totals: Totals = {
    label: `Total${scope}${isPartial(data) ? ", from part of the data" : ""}`,
    sums: new Map(),
    notes: [],
  };
  for (const { name, label } of columns) {
    const values = valuesOf(rows, name);
    const numbers = values.filter(isNumeric);
    totals.sums.set(name, numbers.length > 0 ? sumOf(numbers) : undefined);
    const others = values.length - numbers.length;
    if (others > 0)
      totals.notes.push(`The total of "${label}" leaves out ${countOf(others, "cell", locale)} with no number.`);
  }
  return totals;
}
