// Keeps only some keys of each item of a value, for the argument `fields`.

import { type Dict, objectOf, own, unique } from "../../util/json.js";
import type { Redactor } from "../redact.js";
import { encode } from "../results/encode.js";
import { rowsKeyIn } from "../results/table.js";
import { Flag, isRecord, itemsIn, mapChildren } from "./facts.js";
import { data, dataOf, parsed, type Value } from "./value.js";

export interface Items {
  /** The keys that the items have, in the order in which they first appear. It is undefined if there is no item. */
  keys(): string[] | undefined;
  /** The value with only these keys in each item. */
  keeping(names: string[]): Value;
}

/** A flag stays, since it tells of a list that was cut. */
function picked(item: Dict, names: string[]): Dict {
  const flags = Object.keys(item).filter((key) => item[key] instanceof Flag);
  const kept = unique([...names, ...flags]).filter((name) => Object.hasOwn(item, name));
  return objectOf(kept.map((name) => [name, item[name]]));
}

function mapAt(node: unknown, [key, ...rest]: string[], map: (held: unknown) => unknown): unknown {
  if (key === undefined) return map(node);
  return isRecord(node) ? mapChildren(node, (child, name) => (name === key ? mapAt(child, rest, map) : child)) : node;
}

const isText = (block: unknown) => isRecord(block) && block.type === "text";

/** Another server's tool, or a program, gives its JSON as text. Blocks that are not text have no fields. */
function bodyOf(value: Value): unknown {
  const isMixed =
    value.kind === "result" && !value.body.structuredContent && !itemsIn(value.body.content)?.every(isText);
  return isMixed ? "" : parsed(dataOf(value));
}

/** A result's text repeats its structured content, so that is written again. */
function rebuilt(value: Value, body: unknown, redactor: Redactor): Value {
  if (value.kind !== "result") return data(body);
  const { structuredContent, content, _meta } = value.body;
  const others = itemsIn(content)?.filter((block) => !isText(block)) ?? [];
  if (!structuredContent && !_meta) return data(body);
  // The presenter writes the text of structured content that comes alone.
  const texts = structuredContent && others.length === 0 ? [] : [{ type: "text", text: encode(body, redactor) }];
  const structured = structuredContent ? { structuredContent: body } : {};
  return { kind: "result", body: { ...value.body, content: [...texts, ...others], ...structured } };
}

export function itemsOf(value: Value, given: string[] | undefined, redactor: Redactor): Items {
  const body = bodyOf(value);
  const key = given || !isRecord(body) ? undefined : rowsKeyIn(body);
  const path = given ?? (key === undefined ? [] : [key]);
  const held = path.reduce((node, name) => (isRecord(node) ? own(node, name) : undefined), body);
  const pick = (names: string[]) => (item: unknown) => (isRecord(item) ? picked(item, names) : item);
  return {
    keys() {
      const items = itemsIn(held) ?? (held == null ? [] : [held]);
      return items.length > 0 ? unique(items.filter(isRecord).flatMap(Object.keys)) : undefined;
    },
    keeping(names) {
      const narrowed = mapAt(body, path, (node) =>
        itemsIn(node) ? mapChildren(node, pick(names)) : pick(names)(node),
      );
      return narrowed === body ? value : rebuilt(value, narrowed, redactor);
    },
  };
}
