// Checks what a view says of its columns, and how it lays them out in a table or a chart.

import type { EntryChecker } from "../../manifest/syntax.js";
import type { Path } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import { type ChartConfig, type ColumnConfig, isNumberFormat, type Order, type TableConfig } from "./config.js";
import type { WrittenView } from "./settings.js";

/** Reports a fault. Its path is relative to `view`. */
export type Refuse = (at: Path, message: string, hint: string) => undefined;

type ColumnsKey = "columns" | "totals" | "x" | "y" | "series";

/** The columns under a key of the view, in any of their forms, and where each is written. */
export function columnsAt(written: WrittenView, key: ColumnsKey): { column: ColumnConfig; at: Path }[] {
  const given = written[key] ?? [];
  if (typeof given === "string") return [{ column: { name: given }, at: [key] }];
  if (Array.isArray(given)) return given.map((name, index) => ({ column: { name }, at: [key, index] }));
  return Object.entries(given).map(([name, said]) => {
    const { label, format, currency, places }: Partial<ColumnConfig> =
      typeof said === "string" ? { format: said } : (said ?? {});
    return { column: { name, label, format, currency, places }, at: [key, name] };
  });
}

export function sortOf({ sort }: WrittenView): Order | undefined {
  if (typeof sort === "string") return { name: sort, direction: 1 };
  return sort && { name: sort.by, direction: sort.order === "desc" ? -1 : 1 };
}

function checkFormat({ format, currency, places }: ColumnConfig, at: Path, refuse: Refuse): void {
  if (places !== undefined && !isNumberFormat(format))
    refuse([...at, "places"], "only a number has `places`", "Set `format` to number, money or percent.");
  if (currency === undefined) return;
  if (format !== "money") refuse([...at, "currency"], "only money has a `currency`", "Add `format: money`.");
  const known = Intl.supportedValuesOf("currency");
  if (known.includes(currency)) return;
  const hint = known.includes(currency.toUpperCase())
    ? `Write ${currency.toUpperCase()}.`
    : "Write its ISO 4217 code, such as EUR or USD. For another unit, use `format: number` and a `label`.";
  refuse([...at, "currency"], `"${currency}" is not a currency`, hint);
}

function compileColumns(written: WrittenView, key: ColumnsKey, checker: EntryChecker, refuse: Refuse): ColumnConfig[] {
  const found = columnsAt(written, key).map((each) => ({ ...each, place: checker.locate(["view", ...each.at]) }));
  for (const { column, at } of found) checkFormat(column, at, refuse);
  // An object puts the keys that are numbers first, so their order comes from the file.
  if (!Array.isArray(written[key])) found.sort(({ place: a }, { place: b }) => a.line - b.line || a.column - b.column);
  return found.map(({ column }) => column);
}

const mayHoldNumbers = ({ format }: ColumnConfig) => format === undefined || isNumberFormat(format);

export function compileLayout(
  written: WrittenView,
  checker: EntryChecker,
  refuse: Refuse,
): Omit<TableConfig, "path" | "actions"> {
  const { pageSize, totals } = written;
  const sort = sortOf(written);
  if (written.columns === undefined) return { sort, pageSize, totals };
  const columns = compileColumns(written, "columns", checker, refuse);
  if (columns.length === 0) refuse(["columns"], "a table needs a column", "Name one, or remove `columns` for all.");

  function shown(name: string, at: Path): ColumnConfig | undefined {
    const names = columns.map((column) => column.name);
    return columns[names.indexOf(name)] ?? refuse(at, `"${name}" is not among the \`columns\``, suggest(name, names));
  }
  if (sort) shown(sort.name, ["sort"]);
  for (const [index, name] of (totals ?? []).entries()) {
    const column = shown(name, ["totals", index]);
    if (column && !mayHoldNumbers(column))
      refuse(["totals", index], `"${name}" has the format ${column.format}, so it has no total`, "Remove it.");
  }
  return { columns, sort, pageSize, totals };
}

export function compileChart(
  type: ChartConfig["type"],
  written: WrittenView,
  checker: EntryChecker,
  refuse: Refuse,
): ChartConfig | undefined {
  const { series, stack, titles } = written;
  const [x, secondX] = compileColumns(written, "x", checker, refuse);
  const y = compileColumns(written, "y", checker, refuse);
  if (x === undefined || y.length === 0) return refuse([], "a chart needs `x` and `y`", "Name a column for each.");
  if (secondX) refuse(["x"], "`x` is one column, under its name", "Write it as `x: { month: { format: date } }`.");
  if (type === "pie" && series !== undefined) refuse(["series"], "a pie has only one series", "Remove it.");
  else if (y.length > 1 && (type === "pie" || series !== undefined))
    refuse(["y"], `${type === "pie" ? "a pie" : "a chart with `series`"} shows one column`, "Give `y` one name.");
  for (const { name, format } of y.filter((column) => !mayHoldNumbers(column)))
    refuse(["y", name], `\`y\` holds numbers, and not ${format}`, "Use number, money or percent.");
  if (stack && type !== "bar" && type !== "area")
    refuse(["stack"], "only bars and areas can be stacked", "Remove it, or use `chart: area`.");
  if (titles && type === "pie") refuse(["titles"], "a pie has no axes", "Remove it.");
  // The parts of one column add up to a whole. Different columns may not.
  return { type, x, y, series, isStacked: stack ?? (type === "area" && series !== undefined), titles };
}
