// What a tool's `output` and its database's types say of a view's columns.

import { bindings } from "../../bindings/index.js";
import { recordIn } from "../../manifest/infer/joined-record.js";
import type { ColumnType, TypeRecord } from "../../manifest/infer/record.js";
import type { Entry, Manifest } from "../../manifest/types.js";
import { composition, keywordOf } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { mapValues, unique } from "../../util/json.js";
import { columnSchemas } from "./columns.js";
import type { ColumnConfig, Format } from "./config.js";

const FORMAT_OF_SCHEMA = new Map<unknown, Format>([
  ["date", "date"],
  ["date-time", "datetime"],
]);

function columnsIn(entry: Entry, root: SchemaObject, value: Schema): ColumnConfig[] {
  return Object.entries(columnSchemas(entry, root, value)).flatMap(([name, schema]) => {
    const formats = unique(composition(root, schema).flatMap(({ format }) => format ?? []));
    const format = formats.length === 1 ? FORMAT_OF_SCHEMA.get(formats[0]) : undefined;
    const label = keywordOf(root, schema, "title") as string | undefined;
    return format || label ? { name, ...(label && { label }), ...(format && { format }) } : [];
  });
}

/** A date's schema is that of any text, since `infinity` is a date too. A view shows such a value as it came. */
function withDateFormat(column: ColumnType): ColumnType {
  const type = column.type?.toLowerCase() ?? "";
  const format = type === "date" ? "date" : /^(timestamp|datetime)[^[]*$/.test(type) ? "date-time" : undefined;
  return format ? { ...column, schema: { ...column.schema, format } } : column;
}

const withDates = (record: TypeRecord): TypeRecord => ({
  ...record,
  sources: mapValues(record.sources, ({ statements, tables }) => ({
    tables,
    statements: mapValues(statements, (each) => ({ ...each, columns: each.columns?.map(withDateFormat) })),
  })),
});

async function recordedColumns(manifest: Manifest, entry: Entry): Promise<ColumnConfig[]> {
  const { record } = recordIn(manifest);
  if (!record) return [];
  const { typeOfEntry } = await import("../../manifest/infer/index.js");
  const type = await typeOfEntry(manifest, { bindings, extensions: [] }, entry, withDates(record));
  return type ? columnsIn(entry, type.root, type.schema) : [];
}

/** The columns that have a label or a format. What `output` says comes before what the database says. */
export async function typedColumns(manifest: Manifest, entry: Entry): Promise<ColumnConfig[]> {
  const declared = entry.output ? columnsIn(entry, entry.output, entry.output) : [];
  const columns = new Map<string, ColumnConfig>();
  for (const column of [...(await recordedColumns(manifest, entry)), ...declared])
    columns.set(column.name, { ...columns.get(column.name), ...column });
  return [...columns.values()];
}
