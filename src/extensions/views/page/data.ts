import { unique } from "../../../util/json.js";
import { type Data, dataOf, findRows, ROWS_KEY, type ToolResult, type ViewTool, valueIn } from "../config.js";

export type Row = Record<string, unknown>;

export const isBlank = (value: unknown) => value === undefined || value === null || value === "";

export const plainText = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

export const countOf = (count: number, noun: string, locale?: string) =>
  `${count.toLocaleString(locale)} ${noun}${count === 1 ? "" : "s"}`;

export function textIn({ content = [] }: ToolResult): string {
  return content.flatMap(({ text }) => text ?? []).join("\n");
}

/** The rows of a result, or undefined if it has none. Where a host drops `_meta`, they are those that the model got. */
export function dataIn(result: ToolResult, tool: ViewTool, path?: string[]): Data | undefined {
  const sent = result._meta?.[ROWS_KEY] as Data | undefined;
  // A task that an earlier release stored has only `rows` and `truncated` here.
  if (sent) return { ...dataOf(sent.rows, sent), ...sent };
  const value = valueIn(result, tool);
  const items = findRows(value, path);
  return items && dataOf(items, value, path);
}

export const isPartial = ({ truncated, resumed }: Data) => truncated || resumed === true;

/** Says which of the wanted columns no row has. */
export function lackingIn({ columns }: Data, wanted: string[]): string | undefined {
  const quoted = (list: string[]) => list.map((name) => `"${name}"`).join(", ");
  const lacking = unique(wanted).filter((name) => !columns.includes(name));
  if (lacking.length === 0) return undefined;
  const noun = lacking.length === 1 ? "column" : "columns";
  return `The data has no ${noun} ${quoted(lacking)}. It has ${quoted(columns) || "none"}.`;
}
