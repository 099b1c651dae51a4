// What the catalog says of types and of tables' columns, and the schemas that follow from it.

import type { ColumnType } from "../../../manifest/infer/record.js";
import type { SchemaObject } from "../../../schema/walk.js";
import { toList } from "../../../util/json.js";
import type { Read } from "../dialect.js";
import { DECIMAL, EXACT_DIGITS, orNull } from "../schemas.js";
import { plainSchema } from "./types.js";

/** A type's OID, and its modifier, such as a length. That is -1 if there is none. */
export interface TypeId {
  id: number;
  modifier: number;
}

/** A type, seen through its domains. */
export interface Type {
  name: string;
  /** The type that is left when no array and no domain is. */
  plain: TypeId;
  isArray: boolean;
  labels?: string[] | null;
}

const keyOf = ({ id, modifier }: TypeId) => `(${Number(id)}::oid, ${Number(modifier)})`;

// It goes down the same way as arrays.ts, which parses the values.
const typesQuery = (keys: string[]) => `with recursive chain(key, name, id, modifier, is_array, depth) as (
    select key, pg_catalog.format_type(id, nullif(modifier, -1)), id, modifier, false, 0
      from (values ${keys.map((key) => `('${key}', ${key.slice(1)}`).join(", ")}) as wanted(key, id, modifier)
    union all select key, name, case typtype when 'd' then typbasetype else typelem end,
        case typtype when 'd' then typtypmod else modifier end, is_array or typtype <> 'd', depth + 1
      from chain join pg_type on oid = id where typtype = 'd' or typoutput = 'array_out'::regproc)
  select distinct on (key) key, name, json_build_object('id', id::bigint, 'modifier', modifier) as plain,
    is_array as "isArray",
    (select json_agg(enumlabel order by enumsortorder) from pg_enum where enumtypid = id) as labels
  from chain order by key, depth desc`;

export async function readTypes(read: Read, ids: TypeId[]): Promise<(id: TypeId) => Type> {
  const keys = [...new Set(ids.map(keyOf))];
  const rows = keys.length > 0 ? await read(typesQuery(keys)) : [];
  const types = new Map(rows.map((row) => [row.key, row as unknown as Type]));
  return (id) => types.get(keyOf(id)) as Type;
}

/**
 * Whether the column `a` of pg_attribute can hold no NULL. A foreign table does not enforce `not null`, a table that
 * inherits can drop it, and since version 18 it can be `not valid`.
 */
export const HAS_NO_NULL = `a.attnotnull and not exists (
    with recursive family(id) as (select a.attrelid union select inhrelid from pg_inherits join family on inhparent = id)
    select from family join pg_class member on member.oid = id
      left join pg_attribute own on own.attrelid = id and own.attname = a.attname
    where member.relkind not in ('r', 'p') or own.attnotnull is not true or exists (
      select from pg_constraint where conrelid = id and contype = 'n' and not convalidated and own.attnum = any(conkey)))`;

export const NUMERIC = 1700;

/** Whether a number holds every value of a `numeric` with this modifier, but for NaN. */
export function isExactDecimal(modifier: number): boolean {
  // A negative scale reads as a large one.
  const [precision, scale] = [(modifier - 4) >> 16, (modifier - 4) & 0xffff];
  return modifier >= 4 && precision <= EXACT_DIGITS && scale <= precision;
}

function itemSchema({ plain: { id, modifier }, labels }: Type): SchemaObject {
  if (labels) return { type: "string", enum: labels };
  return id === NUMERIC && isExactDecimal(modifier) ? { ...DECIMAL, pattern: "^NaN$" } : plainSchema(id);
}

/** Any array can hold NULL, and have more dimensions than it was declared with. */
function arrayOf(item: SchemaObject): SchemaObject {
  if (item.type === undefined) return { type: "array" };
  const items = item.enum
    ? { anyOf: [orNull(item), { type: "array" }] }
    : orNull({ ...item, type: [...toList(item.type), "array"] });
  return { type: "array", items };
}

export function columnOf(name: string, type: Type, hasNoNull: boolean): ColumnType {
  const schema = type.isArray ? arrayOf(itemSchema(type)) : itemSchema(type);
  const isDecimal = type.plain.id === NUMERIC && !type.isArray;
  return { name, type: type.name, schema: hasNoNull ? schema : orNull(schema), ...(isDecimal && { isDecimal }) };
}
