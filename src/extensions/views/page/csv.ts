import { own } from "../../../util/json.js";
import type { Column } from "./columns.js";
import { plainText, type Row } from "./data.js";
import { isNumeric } from "./numbers.js";

/** How the cells start that a spreadsheet would run, in either width of character. */
const FORMULA = /^([\t\r]|\s*[=+\-@＝＋－＠])/;

function fieldOf(value: unknown): string {
  if (value === undefined || value === null) return "";
  const text = plainText(value);
  const isNegative = isNumeric(value) && text.startsWith("-");
  const safe = FORMULA.test(text) && !isNegative ? `'${text}` : text;
  // The quotes tell empty text from null. Some spreadsheets end a field at a semicolon or a tab.
  return /^$|[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** The rows as they came, and not as they are shown, so that a program can read their numbers and dates. */
export function csvOf(rows: Row[], columns: Column[]): string {
  const lines = [columns.map(({ label }) => label), ...rows.map((row) => columns.map(({ name }) => own(row, name)))];
  return lines.map((cells) => `${cells.map(fieldOf).join(",")}\r\n`).join("");
}
