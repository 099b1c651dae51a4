// The types of each table's columns.

import type { SchemaObject } from "../../../schema/walk.js";
import type { Read, TableTypes } from "../dialect.js";
import { ACCEPTS, BOOLEAN, BYTES, NUMBER, TEXT } from "../schemas.js";
import { columnOf, HAS_NO_NULL, isExactDecimal, readTypes, type Type, type TypeId } from "./catalog.js";
import { describe } from "./describe.js";

interface Attribute extends TypeId {
  table: string;
  name: string;
  hasNoNull: boolean;
  isRequired: boolean;
  hasDefault: boolean;
  isGenerated: boolean;
}

const ATTRIBUTES = `select a.attrelid::regclass::text as "table", a.attname as name, a.atttypid as id,
    a.atttypmod as modifier, ${HAS_NO_NULL} as "hasNoNull", a.attnotnull or t.typnotnull as "isRequired",
    a.atthasdef or a.attidentity <> '' or t.typdefault is not null as "hasDefault",
    a.attgenerated <> '' or a.attidentity = 'a' as "isGenerated"
  from pg_attribute a join pg_type t on t.oid = a.atttypid
    join pg_class c on c.oid = a.attrelid join pg_namespace n on n.oid = c.relnamespace
  where a.attnum > 0 and not a.attisdropped and c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
    and n.nspname !~ '^(pg_|information_schema$)'`;

const limitedText = (modifier: number) => (modifier > 4 ? { ...TEXT, maxLength: modifier - 4 } : TEXT);

/** By OID. Any other type takes its literal, as text. */
const INPUTS: Record<number, (modifier: number) => SchemaObject> = {
  16: () => BOOLEAN,
  17: () => BYTES,
  20: () => ACCEPTS.integer(64),
  21: () => ACCEPTS.integer(16),
  23: () => ACCEPTS.integer(32),
  26: () => ACCEPTS.integer(32, false),
  114: () => ACCEPTS.json,
  700: () => NUMBER,
  701: () => NUMBER,
  1042: limitedText,
  1043: limitedText,
  1082: () => ACCEPTS.date,
  1114: () => ACCEPTS.localTime,
  1184: () => ACCEPTS.instant,
  1700: (modifier) => ACCEPTS.decimal(isExactDecimal(modifier)),
  2950: () => ({ ...TEXT, format: "uuid" }),
  3802: () => ACCEPTS.json,
};

function inputOf({ plain: { id, modifier }, labels, isArray }: Type): SchemaObject {
  const item = labels ? { ...TEXT, enum: labels } : (INPUTS[id]?.(modifier) ?? TEXT);
  if (!isArray) return item;
  // Nothing decodes the items of a list, and a list within one is another dimension.
  return { type: "array", items: item === BYTES ? TEXT : item === ACCEPTS.json ? { type: "object" } : item };
}

export async function tableTypes(read: Read): Promise<TableTypes[]> {
  const tables = await describe(read);
  const rows = (await read(ATTRIBUTES)) as unknown[] as Attribute[];
  const attributes = new Map(rows.map((row) => [`${row.table}\0${row.name}`, row]));
  const typeOf = await readTypes(read, rows);
  return tables.map((table) => ({
    ...table,
    columns: (table.columns ?? []).flatMap(({ name, comment }) => {
      const attribute = attributes.get(`${table.name}\0${name}`);
      if (!attribute) return [];
      const { hasNoNull, isRequired, hasDefault, isGenerated } = attribute;
      return {
        ...columnOf(name, typeOf(attribute), hasNoNull),
        origin: { table: table.name, column: name },
        accepts: inputOf(typeOf(attribute)),
        ...(comment && { comment }),
        ...{ isRequired, hasDefault, isGenerated },
      };
    }),
  }));
}
