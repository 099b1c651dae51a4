// What the server and the built-in page agree on. It runs in a browser too.

import { type Dict, isObject, own, parseJson, unique, valueAt } from "../../util/json.js";

/** The element of the page in which the server puts a `ViewConfig`, as JSON. */
export const CONFIG_MARKER = '<script type="application/json" id="view">{}</script>';

/** The key of a result's `_meta` that holds its view's `Data`. */
export const ROWS_KEY = "toolsheet/rows";

export const DISPLAY_MODES = ["inline", "fullscreen"] as const;

export const CHART_TYPES = ["bar", "line", "area", "pie", "scatter"] as const;

export const FORMATS = ["text", "number", "money", "percent", "date", "datetime"] as const;
export type Format = (typeof FORMATS)[number];

export const isNumberFormat = (format?: Format) => format === "number" || format === "money" || format === "percent";
export const isDateFormat = (format?: Format) => format === "date" || format === "datetime";

/** What is said of a column. With no format, its values are shown as they came. */
export interface ColumnConfig {
  name: string;
  label?: string;
  format?: Format;
  currency?: string;
  places?: number;
}

export interface Order {
  name: string;
  direction: 1 | -1;
}

/** The rows that a view shows. */
export interface Data {
  rows: Dict[];
  /** The keys of all the rows, in order. JSON's objects would put those that are numbers first. */
  columns: string[];
  /** The columns in which a number comes as text, so that it keeps its digits. */
  numbers?: string[];
  truncated: boolean;
  /** Set if reading began at a cursor, past the first rows. */
  resumed?: boolean;
}

export interface ViewConfig {
  tool: ViewTool;
  /** What the tool's `output` and its source's types say of columns. The view's own word comes first. */
  typed?: ColumnConfig[];
  /** Exactly one of `table` and `chart` is set. */
  table?: TableConfig;
  chart?: ChartConfig;
}

export interface ViewTool {
  name: string;
  title?: string;
  isReadOnly: boolean;
  /** Set if the tool's output is not an object, and so comes as `{ result }`. */
  wrapsOutput?: boolean;
}

export interface TableConfig {
  /** The keys that lead from the value to its rows. Without it, `findRows` looks for them. */
  path?: string[];
  /** The columns to show, in order. The default is all of them. */
  columns?: ColumnConfig[];
  sort?: Order;
  pageSize?: number;
  /** The columns to add up. */
  totals?: string[];
  actions: RowAction[];
}

export interface ChartConfig {
  type: (typeof CHART_TYPES)[number];
  /** As for a table. */
  path?: string[];
  x: ColumnConfig;
  /** One column or more. A pie has one, and so has a chart with `series`. */
  y: ColumnConfig[];
  /** The column whose values split the rows into series. */
  series?: string;
  isStacked?: boolean;
  titles?: { x?: string; y?: string };
}

/** A button on each row, which calls a tool. */
export interface RowAction {
  label: string;
  tool: string;
  arguments: Record<string, Argument>;
}

/** An argument of an action, with its references parsed. `${row.a.b}` is `{ row: ["a", "b"] }`. */
export type Argument =
  /** Sent as it is. */
  | { value: unknown }
  /** The row's value, with its type. It is left out if the row has none. */
  | { row: string[] }
  /** Text, joined from fixed parts and the row's values. */
  | { text: (string | { row: string[] })[] }
  | { list: Argument[] }
  | { members: Record<string, Argument> };

/** The parts of a tool's result that can hold its value. */
export interface ToolResult {
  content?: { type: string; text?: string }[];
  structuredContent?: unknown;
  _meta?: Record<string, unknown>;
}

/** The value of a result that is not an error. It is undefined if the tool gave no JSON. */
export function valueIn({ content, structuredContent }: ToolResult, tool: ViewTool): unknown {
  if (isObject(structuredContent)) return tool.wrapsOutput ? structuredContent.result : structuredContent;
  return parseJson(content?.find(({ type }) => type === "text")?.text ?? "");
}

/** The keys under which rows are looked for first: those of `sql` and of `pages`. */
export const ROW_KEYS = ["rows", "items"];

const RESULTS = /^(results|hits|records|data)$/;
const REMARKS = /^(warnings|errors)$/;
const PAGING = /page|limit|offset|cursor|query/i;

/** Of the keys that hold lists of objects, those whose names make them the likeliest to hold the rows. */
export function likeliestLists(keys: string[]): string[] {
  const choices = [keys.filter((key) => RESULTS.test(key)), keys.filter((key) => !REMARKS.test(key))];
  return choices.find((choice) => choice.length > 0) ?? keys;
}

/**
 * The rows of a value, or undefined if it has none. With no path they are the value if it is a list, or its `rows` or
 * `items`, or its likeliest list of objects. Any other object is one row. The value may also say `truncated: true`.
 */
export function findRows(value: unknown, path?: string[]): unknown[] | undefined {
  let found = value;
  for (const key of path ?? []) found = isObject(found) ? own(found, key) : undefined;
  if (found === null) return [];
  if (Array.isArray(found)) return found;
  if (!isObject(found)) return undefined;
  return path ? [found] : rowsIn(found);
}

/** The table that these items of a value make. An item that is not an object becomes `{ value }`. */
export function dataOf(items: unknown[], value: unknown, path: string[] = []): Data {
  const rows = items.map((item) => (isObject(item) ? item : { value: item }));
  // Any object on the way to the rows may say that some were left out.
  const holders = [value, ...path.map((_, index) => valueAt(value, path.slice(0, index + 1)))];
  return {
    rows,
    columns: unique(rows.flatMap(Object.keys)),
    truncated: holders.some((holder) => valueAt(holder, ["truncated"]) === true),
  };
}

function rowsIn(object: Dict): unknown[] {
  const named = ROW_KEYS.map((key) => object[key]).find(Array.isArray);
  if (named) return named;
  const holdsObjects = (member: unknown) => Array.isArray(member) && member.every(isObject);
  const keys = likeliestLists(Object.keys(object).filter((key) => holdsObjects(object[key])));
  const [filled, another] = keys
    .map((key) => object[key])
    .filter(Array.isArray)
    .filter((list) => list.length > 0);
  if (filled) return another ? [object] : filled;
  // An empty list may be a record's field, such as its tags. So it means "no rows" only if that hides no record.
  const hasData = Object.entries(object).some(([key, member]) => member && !holdsObjects(member) && !PAGING.test(key));
  return keys.some((key) => RESULTS.test(key) || !hasData) ? [] : [object];
}
