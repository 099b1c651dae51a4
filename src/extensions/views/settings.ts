import type { Requester } from "../../app/call.js";
import {
  anything,
  count,
  flag,
  listOf,
  mapOf,
  matching,
  oneOf,
  record,
  type Shape,
  text,
} from "../../manifest/shape.js";
import type { Callee, Entry } from "../../manifest/types.js";
import type { Place } from "../../util/diagnostic.js";
import { type Dict, valueAt } from "../../util/json.js";
import { CHART_TYPES, type ColumnConfig, FORMATS, type Format, type ViewConfig } from "./config.js";

const ID = "io.modelcontextprotocol/ui";
export const MIME_TYPE = "text/html;profile=mcp-app";
export const CAPABILITY = { [ID]: {} };

export function takesViews({ capabilities }: Requester): boolean {
  const types = valueAt(capabilities, ["extensions", ID, "mimeTypes"]);
  return Array.isArray(types) && types.includes(MIME_TYPE);
}

export const URI_PREFIX = "ui://toolsheet/";
export const uriOf = ({ name }: Entry) => URI_PREFIX + encodeURIComponent(name);

/** The built-in page, in dist/. */
export const BUILT_IN_PAGE = "view.html";

export type Origins = Partial<Record<"connect" | "resource" | "frame", string[]>>;

/** One name, a list of names, or what is said of each column by its name. */
export type WrittenColumns = string | string[] | Dict<Format | Omit<ColumnConfig, "name"> | null>;

/** The long form of `view`, after it has been checked against the format. */
export interface WrittenView {
  table?: string | boolean;
  columns?: WrittenColumns;
  sort?: string | { by: string; order?: "asc" | "desc" };
  pageSize?: number;
  totals?: string[];
  actions?: Dict<{ tool: string; arguments?: Dict }>;
  chart?: (typeof CHART_TYPES)[number];
  rows?: string;
  x?: WrittenColumns;
  y?: WrittenColumns;
  series?: string;
  stack?: boolean;
  titles?: { x?: string; y?: string };
  html?: string;
  origins?: Origins;
}

/** An author's own page. `place` is where the manifest names it. */
export interface OwnPage {
  /** Set for an included page, whose path in a bundle is another. */
  id?: string;
  path: string;
  origins: Origins;
  place: Place;
}

/** A compiled view. It has one of `table`, `chart` and `page`. */
export interface View extends Omit<ViewConfig, "tool"> {
  page?: OwnPage;
  /** The tools that its actions call. */
  callees?: Callee[];
  fixed?: FixedArgument[];
}

/** An argument of an action that is the same for every row. */
export interface FixedArgument {
  tool: string;
  name: string;
  value: unknown;
  place: Place;
}

export const viewOf = (entry: Entry) => entry.derived?.view as View | undefined;

const PATH = String.raw`^[^.]+(\.[^.]+)*$`;
const rowsPath = (description?: string) => matching(PATH, "a key, or keys joined by dots", description);
const names = (description?: string): Shape => ({ ...listOf(text(), description), minItems: 1 });
const column = record({
  label: text("The column's heading. Default: its `title` in `output`, or its name."),
  format: oneOf(FORMATS, "How its values are shown. Default: as they came."),
  currency: text("For `money`: an ISO 4217 code, such as EUR."),
  places: { type: "integer", minimum: 0, maximum: 20, description: "The decimal places that a number is rounded to." },
});
const formats = mapOf({
  description: "The column's format, or its label and format. Leave it empty to show the column as it came.",
  anyOf: [oneOf(FORMATS), column, { type: "null" }],
});
const origins = (description: string) =>
  listOf(
    matching(
      String.raw`^(https?|wss?)://(\*\.)?[A-Za-z0-9.-]+(:\d+)?$`,
      "an origin with no path, such as https://api.example.com or https://*.example.com",
    ),
    description,
  );

const action = record(
  {
    tool: text("The tool to call."),
    arguments: mapOf(anything(), "Its arguments, in which ${row.name} is a value of the row."),
  },
  undefined,
  ["tool"],
);

export const KEYS: Dict<Shape> = {
  view: {
    description: "Shows the result as a table, a chart or your own page, in hosts that have MCP Apps.",
    anyOf: [
      matching(String.raw`^(table|.+\.html)$`, "`table`, the path of an .html file, or `{ chart: bar, x: …, y: … }`"),
      record({
        table: {
          description: "Where the rows are in the value, or true to have them found.",
          anyOf: [rowsPath(), { type: "boolean", enum: [true] }],
        },
        columns: {
          description: "The table's columns, in order: their names, or a format for each. Default: all.",
          anyOf: [names(), formats],
        },
        sort: {
          description: "The column that the table is sorted by at first. Default: the order of the rows.",
          anyOf: [
            text(),
            record(
              {
                by: text("The column to sort by."),
                order: oneOf(["asc", "desc"], "Whether the smallest or the largest value comes first. Default: asc."),
              },
              undefined,
              ["by"],
            ),
          ],
        },
        pageSize: count("The rows on each page of the table. Default: 10, or 50 in full screen."),
        totals: names("The columns to add up in the table's last row."),
        actions: mapOf(action, "Buttons on each row of the table, by label."),
        chart: oneOf(CHART_TYPES, "The type of chart."),
        rows: rowsPath("Where the chart's rows are in the value. Default: they are found."),
        x: { description: "The column along the chart's x axis, or of a pie's labels.", anyOf: [text(), formats] },
        y: { description: "The column or columns of the chart's values.", anyOf: [text(), names(), formats] },
        series: text("The column whose values split the chart's rows into series."),
        stack: flag("Stacks bars or areas. Default: only areas with a `series`."),
        titles: record(
          { x: text("The title of the axis of `x`."), y: text("The title of the axis of `y`.") },
          "The titles of the chart's axes. Default: the labels of their columns.",
        ),
        html: matching(
          String.raw`\.html$`,
          "the path of an .html file",
          "The HTML file of your own page, from the project's root.",
        ),
        origins: record(
          {
            connect: origins("The origins that the page may reach by fetch and WebSocket."),
            resource: origins("The origins from which the page may load scripts, styles, images, fonts and media."),
            frame: origins("The origins that the page may show in frames."),
          },
          "The origins that your own page needs. The host blocks all others.",
        ),
      }),
    ],
  },
  viewOnly: flag("Offers the tool to views, and not to the model. This is not access control."),
};

/** A tool's `view`, with its short forms written out. */
export function writtenView({ settings }: Entry): WrittenView {
  const given = settings?.view as string | WrittenView;
  return typeof given !== "string" ? given : given === "table" ? { table: true } : { html: given };
}
