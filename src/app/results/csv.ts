import { type Options, stringify } from "csv-stringify/sync";
import type { Entry, Limits } from "../../manifest/types.js";
import { type Dict, own } from "../../util/json.js";
import { plural } from "../../util/text.js";
import type { Redactor } from "../redact.js";
import { dataOf, type Value } from "../value/value.js";
import { type Table, tableOf } from "./table.js";

/** Room for the note that follows the rows. */
const NOTE_CHARACTERS = 200;
/** A number that would lose digits comes as text, and its sign does not make it a formula. */
const NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;

const OPTIONS: Options = {
  cast: {
    boolean: String,
    // The quotes tell empty text from null.
    string: (value) => ({
      value,
      escape_formulas: !NUMBER.test(value),
      quoted_string: value === "",
      quoted_empty: value === "",
    }),
  },
  quoted_match: /[\r\n]/,
};

const lineOf = (cells: unknown[]) => stringify([cells], OPTIONS);

/** Gives the CSV, then a note if it is not the whole value. No row is cut in two. */
function textsOf({ columns, rows, isCut, rest }: Table, room: number): { texts: string[]; isCut: boolean } {
  const notes = Object.keys(rest).length > 0 ? [JSON.stringify(rest)] : [];
  let [text, count] = [rows.length > 0 ? lineOf(columns) : "No rows.", 0];
  for (const row of rows) {
    const line = lineOf(columns.map((column) => own(row, column)));
    if (text.length + line.length + (notes[0]?.length ?? 0) + NOTE_CHARACTERS > room) break;
    text += line;
    count++;
  }
  const isPart = count < rows.length || isCut;
  if (isPart) notes.unshift(`Rows were left out: this is only the first ${plural(count, "row")}. Ask for less.`);
  return { texts: notes.length > 0 ? [text, notes.join("\n")] : [text], isCut: isPart };
}

/** All the text of a value's table, to measure it by. */
export const csvText = (value: Value, { name }: Entry, redactor: Redactor): string =>
  textsOf({ ...tableOf(value, name, redactor), isCut: false }, Number.POSITIVE_INFINITY).texts.join("");

/** The value as its kind of entry would return it from a handler. */
export function csvValue(
  value: Value,
  entry: Entry,
  uri: string | undefined,
  limits: Limits,
  redactor: Redactor,
  page?: { hasCursor: boolean },
): Value {
  const { kind, name } = entry;
  if (kind === "resource" && dataOf(value) === null) return value;
  // Escaping for JSON can double a text's size.
  const room = kind === "tool" ? limits.result : limits.response / 2;
  const table = tableOf(value, name, redactor);
  // A page has been cut to fit, and its cursor comes with a notice.
  const { texts, isCut } = page
    ? textsOf({ ...table, isCut: table.isCut && !page.hasCursor }, Number.POSITIVE_INFINITY)
    : textsOf(table, room);
  const blocks = texts.map((text) => ({ type: "text", text }));
  const bodies: Record<Entry["kind"], Dict> = {
    tool: { content: blocks },
    prompt: { messages: blocks.map((content) => ({ role: "user", content })) },
    resource: { contents: texts.map((text, index) => ({ uri, mimeType: index ? "text/plain" : "text/csv", text })) },
  };
  return { kind: "result", body: bodies[kind], isCut };
}
