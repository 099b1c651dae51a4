// Types as an author's code sees them, in which bytes are not text.

import { mapSubschemas, type SchemaObject } from "../../schema/walk.js";
import { mapValues, toList } from "../../util/json.js";
import type { ColumnType, TypeRecord } from "./record.js";
import { BYTES, type Case, deferred, type Type } from "./type.js";

function markBytes(schema: SchemaObject): SchemaObject {
  if (schema.contentEncoding === "base64")
    return { enum: toList(schema.type).includes("null") ? [BYTES, null] : [BYTES] };
  return mapSubschemas(schema, (child) => (typeof child === "object" ? markBytes(child) : child));
}

/** SQLite lets an expression, or a blob column outside a STRICT table, give any kind of value. */
function columnForCode(column: ColumnType): ColumnType {
  const { type = "", schema } = column;
  const isLoose = toList(schema.type).includes("number") && /blob|^(any)?$/.test(type);
  return { ...column, schema: isLoose ? { anyOf: [schema, { enum: [BYTES] }] } : markBytes(schema) };
}

/** Only columns are marked: the base64 of an input, an `output` or an API is text in code too. */
export function recordForCode(record: TypeRecord): TypeRecord {
  const sources = mapValues(record.sources, ({ statements, tables }) => ({
    statements: mapValues(statements, (each) => ({ ...each, columns: each.columns?.map(columnForCode) })),
    tables: mapValues(tables, (columns) => columns.map(columnForCode)),
  }));
  return { ...record, sources };
}

/** The type of a value once it has passed an `output`. */
export function withBytesAsText(whole: Type): Type {
  const made = new Map<Type, Type>();

  function visitCase(each: Case): Case {
    if (each.kind === "string" && each.values?.includes(BYTES)) return { kind: "string" };
    if (each.kind === "array") return { ...each, items: visit(each.items) };
    if (each.kind !== "object") return each;
    const members = new Map([...each.members].map(([name, member]) => [name, visit(member)]));
    return { ...each, members, others: each.others && visit(each.others) };
  }

  function visit(type: Type): Type {
    const mapped = made.get(type) ?? deferred(() => type.cases.map(visitCase));
    made.set(type, mapped);
    return mapped;
  }
  return visit(whole);
}
