// Takes a view's rows out of a tool's value.

import type { Call } from "../../app/call.js";
import { isBeginning } from "../../app/cursor/start.js";
import type { Redactor } from "../../app/redact.js";
import { plainOf } from "../../app/results/encode.js";
import { longColumns, tableOf } from "../../app/results/table.js";
import { conceal } from "../../app/value/conceal.js";
import { itemsIn, List, mapChildren } from "../../app/value/facts.js";
import { dataOf as bodyOf, parsed, shownOf, type Value } from "../../app/value/value.js";
import type { Entry, Limits } from "../../manifest/types.js";
import type { Dict } from "../../util/json.js";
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
    numbers: longColumns(rows, columns),
    truncated: truncated || cutLists.has(items),
  };
}

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** The data with as many of its first rows as fit in so many bytes. */
function within(data: Data, bytes: number): Data {
  let room = bytes - bytesOf({ ...data, rows: [] });
  if (room < 0) return { rows: [], columns: [], truncated: true };
  const count = data.rows.findIndex((row) => {
    room -= bytesOf(row) + 1;
    return room < 0;
  });
  return count < 0 ? data : { ...data, rows: data.rows.slice(0, count), truncated: true };
}

interface Terms {
  entry: Entry;
  limits: Limits;
  redactor: Redactor;
}

/** The rows of a call's value, without secrets. It is undefined if there are none, or if the result serves better. */
export function viewData(value: Value, { paging }: Call, { entry, limits, redactor }: Terms): Data | undefined {
  if (value.kind === "result" && value.body.isError) return undefined;
  const all = entry.as ? csvData(value, entry, redactor) : foundData(value, entry, redactor);
  if (!all) return undefined;
  if (paging?.start && !isBeginning(paging.start)) all.resumed = true;
  // The rest of a response is for the text, which escaping can double, and for the structured content.
  const kept = within(all, limits.response / 4);
  const isAllInText = () => !entry.as && !entry.added && JSON.stringify(all.rows).length <= limits.result;
  return kept !== all && isAllInText() ? undefined : kept;
}
