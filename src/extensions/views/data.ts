// Takes a view's rows out of a tool's value.

import { plainOf } from "../../app/results/encode.js";
import { tableOf } from "../../app/results/table.js";
import type { Redactor } from "../../app/redact.js";
import { conceal } from "../../app/value/conceal.js";
import { itemsIn, List, mapChildren } from "../../app/value/facts.js";
import { dataOf as bodyOf, parsed, shownOf, type Value } from "../../app/value/value.js";
import type { Entry } from "../../manifest/types.js";
import { type Dict, own } from "../../util/json.js";
import { LongNumber } from "../../util/numbers.js";
import { type Data, dataOf, findRows } from "./config.js";
import { viewOf } from "./settings.js";

function csvData(value: Value, { name }: Entry, redactor: Redactor): Data {
  const { rows, columns, numbers, isCut } = tableOf(value, name, redactor);
  return { rows, columns, numbers, truncated: isCut };
}

function foundData(value: Value, entry: Entry, redactor: Redactor): Data | undefined {
  const cutLists = new Set<unknown>();
  /** A node as a client sees it, but with its long numbers, and with its keys in order. */
  function opened(node: unknown): unknown {
    const items = itemsIn(node)?.map(opened);
    if (node instanceof List && node.reading.cut !== undefined) cutLists.add(items);
    return items ?? (node instanceof LongNumber ? node : mapChildren(shownOf(node), opened));
  }
  // A secret is looked for in JSON text too, since parsing could take one apart.
  const given = shownOf(conceal(value.kind === "media" ? value.body : bodyOf(value), redactor));
  const body = opened(conceal(parsed(given), redactor));
  const { table, chart } = viewOf(entry) ?? {};
  const path = (table ?? chart)?.path;
  const items = findRows(body, path);
  if (!items) return undefined;
  const { rows, columns, truncated } = dataOf(items, body, path);
  return {
    rows: plainOf(rows, redactor) as Dict[],
    columns,
    numbers: columns.filter((name) => rows.some((row) => own(row, name) instanceof LongNumber)),
    truncated: truncated || cutLists.has(items),
  };
}

/** The rows of a value, without secrets. It is undefined if the value has none. */
export function viewData(value: Value, entry: Entry, redactor: Redactor): Data | undefined {
  return entry.as ? csvData(value, entry, redactor) : foundData(value, entry, redactor);
}

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** The data with as many of its first rows as fit in so many bytes. */
export function within(data: Data, bytes: number): Data {
  let room = bytes - bytesOf({ ...data, rows: [] });
  if (room < 0) return { rows: [], columns: [], truncated: true };
  const count = data.rows.findIndex((row) => {
    room -= bytesOf(row) + 1;
    return room < 0;
  });
  return count < 0 ? data : { ...data, rows: data.rows.slice(0, count), truncated: true };
}
