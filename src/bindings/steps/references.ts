// What a step's templates take from the steps before it.

import type { ToolError } from "../../api/errors.js";
import { Fault } from "../../app/fault.js";
import { Hidden, isRecord, itemsIn, List, usable } from "../../app/value/facts.js";
import type { Reference } from "../../manifest/template.js";
import { type Dict, formatPath, valueAt } from "../../util/json.js";
import { listSome } from "../../util/text.js";
import { forAuthor } from "../../util/words.js";

/** What a reference names. An absent value would bind NULL or drop an argument, so it fails the call. */
export function referredTo({ path, text }: Reference, values: Dict): unknown {
  const name = forAuthor(text, "A value that an earlier step gave");
  let node: unknown = values;
  for (const [depth, key] of path.slice(1).entries()) {
    if (node instanceof Hidden) break;
    const isPastEnd = node instanceof List && !(/^\d+$/.test(key) && Number(key) < node.indexable);
    const member = valueAt(isPastEnd ? usable(node, name) : (itemsIn(node) ?? (isRecord(node) && node)), [key]);
    if (member === undefined) throw absent(text, formatPath(path.slice(0, depth + 1)), key, node);
    node = member;
  }
  return usable(node, name);
}

function absent(text: string, owner: string, key: string, nearest: unknown): ToolError {
  const keys = isRecord(nearest) ? Object.keys(nearest) : [];
  const has = keys.length > 0 ? ` ${owner} has: ${listSome(keys, 20)}.` : "";
  const isRows = keys.includes("rows") && keys.includes("truncated");
  const detail = `${text} has no value.${has}${isRows ? " For a single row, give its `sql` `one: true`." : ""}`;
  const lack = /^\d+$/.test(key) ? `no item ${Number(key) + 1}` : `no "${key}"`;
  return new Fault(forAuthor(detail, `An earlier step found ${lack}, which a later one needs.`));
}

/** Plain data that has just these values, each at the path of its reference. */
export function scopeFrom(references: Reference[], values: unknown[]): Dict {
  const root: Dict = Object.create(null);
  // A value goes in after those within it, which it holds too.
  const deepestFirst = [...references.entries()].sort(([, a], [, b]) => b.path.length - a.path.length);
  for (const [index, { path }] of deepestFirst) {
    let holder = root;
    for (const key of path.slice(0, -1)) {
      holder[key] ??= Object.create(null);
      holder = holder[key] as Dict;
    }
    holder[String(path.at(-1))] = values[index];
  }
  return (root.steps ?? {}) as Dict;
}
