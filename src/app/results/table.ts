import { type Dict, omit, own, unique } from "../../util/json.js";
import { LongNumber } from "../../util/numbers.js";
import { rowsKey } from "../../util/rows-key.js";
import { serverFault } from "../../util/words.js";
import { Fault } from "../fault.js";
import type { Redactor } from "../redact.js";
import { conceal } from "../value/conceal.js";
import { Flag, isRecord, itemsIn, List, refuseUnflagged } from "../value/facts.js";
import { dataOf, parsed, shownOf, type Value } from "../value/value.js";
import { plainOf } from "./encode.js";

export interface Table {
  /** The keys of all the rows, in the order in which they first appear. */
  columns: string[];
  rows: Dict[];
  /** The columns in which a long number has become text. */
  numbers: string[];
  isCut: boolean;
  /** Whatever else came with the rows. */
  rest: Dict;
}

export function rowsKeyIn(body: Dict): string | undefined {
  const lists = Object.keys(body).filter((member) => itemsIn(body[member]));
  const hasFlag = Object.values(body).some((member) => member instanceof Flag && member.isPlain);
  return rowsKey(lists, hasFlag || body.truncated instanceof Flag || typeof body.truncated === "boolean");
}

/** The list in a list, a query, a list of pages or a single object, and what is beside it. */
function split(body: unknown, name: string): [list: unknown, rest: Dict] {
  if (itemsIn(body) || body === null) return [body ?? [], {}];
  if (!isRecord(body))
    throw new Fault(
      serverFault(
        "The result is not rows, so it cannot be written as CSV.",
        `"${name}" has \`as: csv\`, but its value is not rows. It must be a list or an object.`,
      ),
    );
  const key = rowsKeyIn(body);
  return key ? [body[key], omit(body, [key])] : [[body], {}];
}

export const longColumns = (rows: Dict[], columns: string[]) =>
  columns.filter((name) => rows.some((row) => own(row, name) instanceof LongNumber));

/** A value as rows of plain data. An item that is not an object becomes `{ value }`. */
export function tableOf(value: Value, name: string, redactor: Redactor): Table {
  // Another server's tool, or a program, gives its JSON as text.
  const [list, beside] = split(conceal(parsed(dataOf(value)), redactor), name);
  const rows = (itemsIn(list) ?? []).map(shownOf).map((item) => (isRecord(item) ? item : { value: item }));
  // The table has a notice of its own, but a list inside it has none.
  refuseUnflagged([rows, beside]);
  const { truncated, ...rest } = plainOf(beside, redactor) as Dict;
  const columns = unique(rows.flatMap(Object.keys));
  return {
    columns,
    numbers: longColumns(rows, columns),
    rows: plainOf(rows, redactor) as Dict[],
    isCut: truncated === true || (list instanceof List && list.reading.cut !== undefined),
    rest,
  };
}
