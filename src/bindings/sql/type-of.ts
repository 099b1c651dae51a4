// The type of a `sql` binding's value, from the record.

import type { TypeContext, ValueType } from "../../manifest/infer/context.js";
import { type ColumnType, RECORD_FILE, recordedFor } from "../../manifest/infer/record.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import type { Dict } from "../../util/json.js";
import { checkAliases, checkParameters } from "./check-types.js";
import { isIdentifier } from "./identifiers.js";
import { BOOLEAN, INTEGER } from "./schemas.js";
import type { SqlSpec } from "./spec.js";
import type { Statement } from "./statement.js";
import { variantsOf } from "./variants.js";

function closed(properties: Dict<Schema>, optional: Dict<Schema> = {}): SchemaObject {
  const required = Object.keys(properties);
  return { type: "object", properties: { ...properties, ...optional }, required, additionalProperties: false };
}

function valueSchema({ write, one }: SqlSpec, { tokens }: Statement, columns: ColumnType[] = []): SchemaObject {
  const words = tokens.map(({ text }) => text.toLowerCase());
  const changesRows = /^(insert|update|delete|replace|merge)$/.test(words[0] ?? "");
  // MySQL describes no columns for a `call`, nor MariaDB for `returning`, though both give rows.
  const row: SchemaObject =
    columns.length > 0
      ? closed(Object.fromEntries(columns.map(({ name, schema }) => [name, schema])))
      : { type: "object" };
  const changes = { changes: INTEGER };
  if (one) return changesRows && columns.length === 0 && !words.includes("returning") ? closed(changes) : row;
  const read: Dict<Schema> = { rows: { type: "array", items: row }, truncated: BOOLEAN };
  if (!write) return closed(read);
  // MySQL counts no changes for a `call` or a `select`.
  return changesRows ? closed({ ...read, ...changes }) : closed(read, changes);
}

export function typeOf(spec: SqlSpec, context: TypeContext): ValueType | undefined {
  const { manifest, entry, action, record, report } = context;
  const at = [spec.file === undefined ? "query" : "file"];
  const { digest, statement } = variantsOf(spec, manifest, entry);
  const recorded = recordedFor(record, entry, action);
  if (recorded?.digest !== digest) {
    const state = recorded ? `has changed since ${RECORD_FILE} was written` : `is not in ${RECORD_FILE}`;
    const [message, hint] = [`this statement ${state}, so it has no types`, "Run `toolsheet codegen --live`."];
    report(at, { code: "stale-record", severity: "warning", message, hint, atKey: true });
    return undefined;
  }
  const bound = statement.references.filter((reference) => !isIdentifier(reference, spec.identifiers ?? []));
  checkParameters(bound, recorded.parameters, at, context);
  checkAliases(recorded.columns ?? [], at, context);
  const schema = valueSchema(spec, statement, recorded.columns);
  return { schema, root: schema };
}
