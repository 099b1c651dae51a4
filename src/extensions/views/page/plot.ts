// Turns rows into the series of a chart, apart from how they are drawn.
import { own } from "../../../util/json.js";
import { type ChartConfig, type ColumnConfig, isNumberFormat } from "../config.js";
import { type Column, type ColumnMaker, columnOf, sortedBy, valuesOf } from "./columns.js";
import { countOf, isBlank, plainText, type Row } from "./data.js";
import { dateTicks } from "./dates.js";
import { isNumeric, type Numeric, numberFormat, sumOf } from "./numbers.js";

/** As many as there are colours in chart.css. */
const MOST_SERIES = 10;
const BLANK = "(none)";

/** A value of the `x` column. */
interface Category {
  label: string;
  /** The label for an axis. */
  tick: string;
  /** Its place on the axis: its number or time if the axis is continuous, and otherwise its index. */
  at: number;
}

export interface Point {
  category: Category;
  /** Null if the series has a row here with no value, and undefined if it has no row. */
  y: number | null | undefined;
  text: string;
}

interface Series {
  label: string;
  points: Point[];
}

export interface Plot {
  x: Column;
  yLabel: string;
  /** The format of the y axis, if all of its columns have the same. */
  yFormat: Partial<ColumnConfig>;
  isContinuous: boolean;
  isStacked: boolean;
  /** Whether a series runs straight on where it has no row. */
  joinsRows: boolean;
  categories: Category[];
  /** In a pie, each slice is a series with one point. */
  series: Series[];
  /** How the chart differs from the rows. */
  notes: string[];
}

/** The values of one series, under the key of their category. */
interface Group {
  label: string;
  y: Column;
  values: Map<string, Numeric[]>;
}

/** Two values with one key are at the same place, or in the same series. */
function keyOf(column: Column, row: Row): string {
  const value = own(row, column.name);
  const moment = column.momentOf?.(value);
  return moment ? `@${moment.instant}` : isBlank(value) ? "" : plainText(value);
}

const shown = (column: Column, value: unknown) => (isBlank(value) ? BLANK : column.show(value));
const isPlottable = (value: unknown): value is Numeric => isNumeric(value) && Number.isFinite(Number(value));
const sizeOf = ({ values }: Group) =>
  [...values.values()].flat().reduce<number>((size, value) => size + Math.abs(Number(value)), 0);

/** A value's place on a continuous axis, if it has one. */
const placeOf = (x: Column, value: unknown) =>
  x.momentOf ? x.momentOf(value)?.instant : isPlottable(value) ? Number(value) : undefined;

function categoriesOf(rows: Row[], x: Column, isContinuous: boolean, locale?: string): Map<string, Category> {
  const tickOf = dateTicks(
    valuesOf(rows, x.name).flatMap((value) => x.momentOf?.(value) ?? []),
    locale,
  );
  const categories = new Map<string, Category>();
  for (const row of rows) {
    if (categories.has(keyOf(x, row))) continue;
    const value = own(row, x.name);
    const [moment, label] = [x.momentOf?.(value), shown(x, value)];
    const at = (isContinuous ? placeOf(x, value) : undefined) ?? categories.size;
    categories.set(keyOf(x, row), { label, tick: moment ? tickOf(moment) : label, at });
  }
  return categories;
}

/** The rows in their order, but with each after the one before it in its series, whose line would else double back. */
function inSeriesOrder(rows: Row[], x: Column, split: Column): Row[] {
  const before = new Map<string, Row[]>();
  const lastOfSeries = new Map<string, Row>();
  for (const row of rows) {
    const last = lastOfSeries.get(keyOf(split, row));
    if (last) before.set(keyOf(x, row), [...(before.get(keyOf(x, row)) ?? []), last]);
    lastOfSeries.set(keyOf(split, row), row);
  }
  const ordered: Row[] = [];
  for (const waiting = rows.toReversed(); waiting.length > 0; ) {
    const row = waiting.at(-1) ?? {};
    const earlier = before.get(keyOf(x, row))?.pop();
    if (earlier) waiting.push(earlier);
    else ordered.push(...waiting.splice(-1));
  }
  return ordered;
}

/** One group for each value of the `split` column, or else for each `y` column. */
function groupsOf(rows: Row[], x: Column, ys: Column[], split?: Column): Group[] {
  const groups = new Map<string, Group>();
  for (const row of rows) {
    const category = keyOf(x, row);
    for (const y of ys) {
      const key = split ? keyOf(split, row) : y.name;
      const label = split ? shown(split, own(row, split.name)) : y.label;
      const group = groups.get(key) ?? { label, y, values: new Map() };
      groups.set(key, group);
      const value = own(row, y.name);
      if (!group.values.has(category)) group.values.set(category, []);
      if (isPlottable(value)) group.values.get(category)?.push(value);
    }
  }
  return [...groups.values()];
}

/** The groups that there are colours for, and a note if that is not all. The parts of a whole must still add up to it. */
function largestOf(groups: Group[], isWhole: boolean, isPie: boolean): { groups: Group[]; note?: string } {
  const ranked = groups
    .map((group) => ({ group, size: sizeOf(group) }))
    .sort((a, b) => b.size - a.size)
    .map(({ group }) => group);
  const ordered = isPie ? ranked : groups;
  const rest = ranked.slice(isWhole ? MOST_SERIES - 1 : MOST_SERIES);
  if (groups.length <= MOST_SERIES || !rest[0]) return { groups: ordered };
  const largest = ranked.slice(0, -rest.length);
  const kept = ordered.filter((group) => largest.includes(group));
  if (!isWhole) {
    const note = `Only the largest ${MOST_SERIES} of ${groups.length} series are drawn. The table has them all.`;
    return { groups: kept, note };
  }
  const values = new Map<string, Numeric[]>();
  for (const [key, list] of rest.flatMap((group) => [...group.values])) {
    // A slice has one point.
    const at = (isPie ? values.keys().next().value : undefined) ?? key;
    if (!values.has(at)) values.set(at, []);
    for (const value of list) values.get(at)?.push(value);
  }
  return { groups: [...kept, { label: `${rest.length} others`, y: rest[0].y, values }] };
}

/** Why these rows make no chart. */
function problemOf(rows: Row[], { type, y }: ChartConfig): string | undefined {
  const values = y.flatMap(({ name }) => valuesOf(rows, name));
  const numbers = values.filter(isPlottable).map(Number);
  const names = `"${y.map(({ name }) => name).join('" or "')}"`;
  if (values.length === 0) return `No row has a value for ${names}.`;
  if (numbers.length === 0)
    return `No row has a number for ${names}. One has ${JSON.stringify(values[0]).slice(0, 80)}.`;
  if (type !== "pie") return undefined;
  if (numbers.some((number) => number < 0))
    return `A pie cannot show the negative numbers in ${names}. A bar chart can.`;
  return numbers.every((number) => number === 0) ? `The column ${names} adds up to zero.` : undefined;
}

/** The plot, or the reason that there is none. */
export function plotOf(given: Row[], config: ChartConfig, make: ColumnMaker, locale?: string): Plot | string {
  const problem = problemOf(given, config);
  if (problem) return problem;
  const { type, isStacked = false } = config;
  const [isPie, hasScale] = [type === "pie", type !== "bar" && type !== "pie"];
  const notes: string[] = [];

  const said = make(config.x);
  const xs = valuesOf(given, said.name);
  // A line needs a scale, so its `x` is read as numbers, as `y` is, if it can be and no format says otherwise.
  const x = hasScale && !said.format && xs.length > 0 && xs.every(isPlottable) ? columnOf(said, true, locale) : said;
  const isOrdered = x.kind !== "text" && (hasScale || x.format !== undefined);
  const isContinuous = isOrdered && hasScale && xs.some((value) => placeOf(x, value) !== undefined);
  const rows = isContinuous ? given.filter((row) => placeOf(x, own(row, x.name)) !== undefined) : given;
  if (rows.length < given.length)
    notes.push(
      `This leaves out ${countOf(given.length - rows.length, "row", locale)} with no ${x.kind} for "${x.label}".`,
    );

  const ys = config.y.map(make);
  for (const { name, label } of ys) {
    const others = valuesOf(rows, name).filter((value) => !isPlottable(value));
    const example = JSON.stringify(others[0])?.slice(0, 80);
    if (example)
      notes.push(
        `This leaves out ${countOf(others.length, "value", locale)} of "${label}" with no number, such as ${example}.`,
      );
  }

  const split = isPie ? x : config.series ? make({ name: config.series }) : undefined;
  const ordered = isOrdered ? sortedBy(rows, x, 1) : hasScale && split ? inSeriesOrder(rows, x, split) : rows;
  const categories = categoriesOf(ordered, x, isContinuous, locale);
  const all = groupsOf(rows, x, ys, split);
  if (type !== "scatter" && all.some(({ values }) => [...values.values()].some((list) => list.length > 1)))
    notes.push(`Rows with the same "${x.label}"${split && !isPie ? ` and "${split.label}"` : ""} are added up.`);
  const { groups, note } = largestOf(all, isPie || isStacked, isPie);
  if (note) notes.push(note);
  if (type === "area" && isStacked && groups.some(({ values }) => values.size < categories.size)) {
    notes.push(`A series counts as 0 where it has no row and another has one.`);
    if (isContinuous) notes.push("Where no series has a row, the areas run straight from one dot to the next.");
  }

  function seriesOf({ label, y, values }: Group): Series {
    const format = numberFormat(isNumberFormat(y.format) ? y : {}, locale);
    function pointOf(category: Category, list?: Numeric[]): Point {
      if (list?.[0] === undefined) return { category, y: list && null, text: "" };
      const sum = list.length === 1 ? list[0] : sumOf(list);
      return { category, y: Number(sum), text: format(sum) };
    }
    const points = [...categories].flatMap(([key, category]) => {
      const list = values.get(key) ?? [];
      if (type === "scatter") return list.map((value) => pointOf(category, [value]));
      return isPie && list.length === 0 ? [] : pointOf(category, values.get(key));
    });
    return { label, points };
  }
  const { format, currency } = ys[0] ?? {};
  return {
    x,
    yLabel: ys.map(({ label }) => label).join(", "),
    yFormat: ys.every((y) => y.format === format && y.currency === currency) ? { format, currency } : {},
    isContinuous,
    isStacked,
    joinsRows: isContinuous && !isStacked,
    categories: [...categories.values()],
    series: groups.map(seriesOf),
    notes,
  };
}
