import { valueAt } from "../../../util/json.js";
import type { RowAction } from "../config.js";
import { columnsIn } from "./arguments.js";
import type { Row } from "./data.js";

/** What an action's tool said, or why it could not be called. */
export interface Answer {
  action: RowAction;
  row: Row;
  text: string;
  isError: boolean;
}

/**
 * Finds the row of an answer, which may have been read again since. That is the one row with the same values, or else
 * the one for which the action would send the same.
 */
export function rowOf({ action, row }: Answer, rows: Row[]): Row | undefined {
  if (rows.includes(row)) return row;
  const sent = columnsIn({ members: action.arguments });
  for (const names of sent.length > 0 ? [Object.keys(row), sent] : [Object.keys(row)]) {
    const keyOf = (each: Row) => JSON.stringify(names.map((name) => valueAt(each, [name])));
    const key = keyOf(row);
    const [same, another] = rows.filter((each) => keyOf(each) === key);
    if (same && !another) return same;
  }
  return undefined;
}
