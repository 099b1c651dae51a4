// Finds in the schema of a tool's value what `findRows` will find in the value.

import type { ValueType } from "../../manifest/infer/context.js";
import { parseTemplate, referencesOf, stringsIn } from "../../manifest/template.js";
import type { Entry } from "../../manifest/types.js";
import { composition, propertiesOf, schemasAt, typesOf } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import type { Report } from "../../util/diagnostic.js";
import { own, type Path, toList } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import { likeliestLists, ROW_KEYS } from "./config.js";
import { viewOf, type WrittenView, writtenView } from "./settings.js";

/** A name that the schema lacks, and a hint. */
interface Missing {
  name: string;
  hint: string;
  /** Whether the schema forbids it, and does not only leave it out. */
  isCertain: boolean;
}

/** Follows keys through a schema. A schema that names no properties, or allows others, lacks none. */
function follow(output: SchemaObject, from: Schema, keys: string[]): { schema: Schema; missing?: Missing } {
  let schema = from;
  for (const name of keys) {
    const properties = propertiesOf(output, schema);
    const names = Object.keys(properties);
    const member = own(properties, name) ?? schemasAt(composition(output, schema), name).find(Boolean);
    if (member === undefined && names.length > 0) {
      const isCertain = composition(output, schema).every(
        (node) => node.additionalProperties === false || !(node.properties || toList(node.type).includes("object")),
      );
      return { schema: true, missing: { name, hint: suggest(name, names), isCertain } };
    }
    schema = member ?? true;
  }
  return { schema };
}

/** The schema of one row, given that of the rows. With `mayLook`, they may be one level down. */
function rowSchema(output: SchemaObject, schema: Schema, mayLook: boolean): Schema {
  const may = (type: string, of: Schema) => typesOf(output, of)?.includes(type) ?? true;
  const itemOf = (list: Schema): Schema => {
    const items = schemasAt(composition(output, list), 0);
    return items.length > 0 ? { anyOf: items } : true;
  };
  if (typesOf(output, schema)?.includes("array")) return itemOf(schema);
  if (!mayLook) return schema;
  const properties = propertiesOf(output, schema);
  const named = ROW_KEYS.map((key) => own(properties, key)).find((member) => member && may("array", member));
  if (named) return itemOf(named);
  const lists = Object.entries(properties).filter(
    ([, member]) => may("array", member) && may("object", itemOf(member)),
  );
  const [key, another] = likeliestLists(lists.map(([name]) => name));
  return key !== undefined && another === undefined ? itemOf(properties[key] ?? true) : schema;
}

/** The keys that lead from the value to its rows, unless those must be looked for. */
export function keysToRows({ action, middleware }: Entry, { table, rows }: WrittenView): string[] | undefined {
  // The value of a query with `one` is the row itself, even if one of its columns is a list.
  const isOneRow = action.traits.gives === "row" && action.select === undefined && !middleware;
  return (typeof table === "string" ? table : rows)?.split(".") ?? (isOneRow ? [] : undefined);
}

/** Each use of a column: the keys that lead to it from a row, and where it is written. */
function columnsIn({ chart, columns, x, y, series, actions = {} }: WrittenView): [string[], Path][] {
  const named = stringsIn(chart ? { x, y, series } : { columns });
  const cells = Object.entries(chart ? {} : actions)
    .flatMap(([label, action]) => stringsIn(action.arguments, ["actions", label, "arguments"]))
    .flatMap(([text, at]) => referencesOf(parseTemplate(text)).map(({ path }) => ({ path, at })))
    .filter(({ path }) => path[0] === "row");
  return [
    ...named.map(([name, at]): [string[], Path] => [[name], at]),
    ...cells.map(({ path, at }): [string[], Path] => [path.slice(1), at]),
  ];
}

/** What a built-in view names, and a value of this schema lacks. Paths are relative to `view`. */
export function missingNames(entry: Entry, root: SchemaObject, value: Schema) {
  const written = writtenView(entry);
  const keys = keysToRows(entry, written);
  const rows = follow(root, value, keys ?? []);
  if (rows.missing)
    return [{ ...rows.missing, at: [written.chart ? "rows" : "table"], what: `property "${rows.missing.name}"` }];
  const row = rowSchema(root, rows.schema, !keys);
  // Where no one list stands out, the data decides what the rows are.
  const isRow = keys !== undefined || row !== value;
  return columnsIn(written).flatMap(([names, at]) => {
    const { missing } = follow(root, row, names);
    return missing ? { ...missing, at, what: `column "${missing.name}"`, isCertain: missing.isCertain && isRow } : [];
  });
}

export function checkColumns(entry: Entry, type: ValueType, report: Report): void {
  const view = viewOf(entry);
  if (!view || "page" in view) return;
  for (const { at, what, hint, isCertain } of missingNames(entry, type.root, type.schema)) {
    const severity = isCertain && !type.isFromDocument ? "error" : "warning";
    report(["view", ...at], { code: "bad-view", severity, message: `the value has no ${what}`, hint });
  }
}
