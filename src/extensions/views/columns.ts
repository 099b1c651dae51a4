// Finds in the schema of a tool's value what `findRows` will find in the value.

import type { ValueType } from "../../manifest/infer/context.js";
import { parseTemplate, referencesOf, stringsIn } from "../../manifest/template.js";
import type { Entry } from "../../manifest/types.js";
import { composition, propertiesOf, schemasAt, typesOf } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import type { Report } from "../../util/diagnostic.js";
import { type Dict, own, type Path, toList } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import { type Format, isDateFormat, isNumberFormat, likeliestLists, ROW_KEYS } from "./config.js";
import { columnsAt, sortOf } from "./layout.js";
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

/** A use of a column: the keys that lead to it from a row, and where it is written. */
interface Use {
  keys: string[];
  at: Path;
  format?: Format;
}

function usesIn(written: WrittenView): Use[] {
  const { chart, actions = {} } = written;
  const keys = chart ? (["x", "y", "series"] as const) : (["columns", "totals"] as const);
  const named = keys.flatMap((key) => columnsAt(written, key));
  const sort = chart ? undefined : sortOf(written);
  const cells = Object.entries(chart ? {} : actions)
    .flatMap(([label, action]) => stringsIn(action.arguments, ["actions", label, "arguments"]))
    .flatMap(([text, at]) => referencesOf(parseTemplate(text)).map(({ path }) => ({ path, at })))
    .filter(({ path }) => path[0] === "row");
  return [
    ...named.map(({ column: { name, format }, at }) => ({ keys: [name], at, format })),
    ...(sort ? [{ keys: [sort.name], at: ["sort"] }] : []),
    ...cells.map(({ path, at }) => ({ keys: path.slice(1), at })),
  ];
}

/** The schema of the rows that an entry's view shows, by name of column. */
export function columnSchemas(entry: Entry, root: SchemaObject, value: Schema): Dict<Schema> {
  const keys = keysToRows(entry, writtenView(entry));
  return propertiesOf(root, rowSchema(root, follow(root, value, keys ?? []).schema, !keys));
}

/** Whether a format can show any value of these JSON types. A long number comes as text. */
function canShow(format: Format | undefined, types: string[]): boolean {
  if (isNumberFormat(format)) return types.includes("integer") || types.includes("string");
  return !isDateFormat(format) || types.includes("string");
}

interface Misfit extends Pick<Missing, "hint" | "isCertain"> {
  /** Relative to `view`. */
  at: Path;
  /** What is wrong with the value, as the rest of a sentence. */
  fault: string;
}

/** What a built-in view asks of its value, and a value of this schema cannot give. */
export function misfitsOf(entry: Entry, root: SchemaObject, value: Schema): Misfit[] {
  const written = writtenView(entry);
  const path = keysToRows(entry, written);
  const rows = follow(root, value, path ?? []);
  if (rows.missing) {
    const at = [written.chart ? "rows" : "table"];
    return [{ ...rows.missing, at, fault: `has no property "${rows.missing.name}"` }];
  }
  const row = rowSchema(root, rows.schema, !path);
  // Where no one list stands out, the data decides what the rows are.
  const isRow = path !== undefined || row !== value;
  return usesIn(written).flatMap(({ keys, at, format }) => {
    const { schema, missing } = follow(root, row, keys);
    if (missing)
      return {
        at,
        fault: `has no column "${missing.name}"`,
        hint: missing.hint,
        isCertain: missing.isCertain && isRow,
      };
    const types = typesOf(root, schema)?.filter((type) => type !== "null");
    if (!types?.length || canShow(format, types)) return [];
    const hint = isDateFormat(format) ? "Give the date as ISO 8601 text, or remove the format." : "Remove the format.";
    return {
      at,
      fault: `gives "${keys[0]}" the type ${types[0]}, which \`${format}\` cannot show`,
      hint,
      isCertain: isRow,
    };
  });
}

export function checkColumns(entry: Entry, type: ValueType, report: Report): void {
  const view = viewOf(entry);
  if (!view || "page" in view) return;
  for (const { at, fault, hint, isCertain } of misfitsOf(entry, type.root, type.schema)) {
    const severity = isCertain && !type.isFromDocument ? "error" : "warning";
    report(["view", ...at], { code: "bad-view", severity, message: `the value ${fault}`, hint });
  }
}
