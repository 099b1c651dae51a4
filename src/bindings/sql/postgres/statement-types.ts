// The types of a statement's columns and parameters.

import type { FieldDef } from "pg";
import type { ColumnType, ParameterType, StatementTypes } from "../../../manifest/infer/record.js";
import type { SchemaObject } from "../../../schema/walk.js";
import type { Read } from "../dialect.js";
import { POSTGRES } from "../lexer.js";
import { plainSelect } from "../plain-select.js";
import { distinct } from "../rows.js";
import { BINDS_AS_NUMBER, DECIMAL, FLOAT, INTEGER, LONG_INTEGER, orNull } from "../schemas.js";
import type { Filled } from "../statement.js";
import { valuesInColumns } from "../value-flow.js";
import { columnOf, HAS_NO_NULL, NUMERIC, readTypes, type Type, type TypeId } from "./catalog.js";
import { isCast, textOf } from "./parameters.js";
import { plainSchema } from "./types.js";

interface Description {
  fields: FieldDef[];
  parameterTypes: number[];
}

interface Server {
  read: Read;
  /** Describes the statement with other values. It gives nothing if the server refuses those. */
  describe(values: unknown[]): Promise<Description | undefined>;
}

/** One value of each type that `textOf` gives. Text, a list and NULL all go with none. */
const KINDS = [null, 1, 2 ** 31, 0.5, true];

/** The statement's columns with each other kind of value, where that could change them. */
async function otherFields(statement: Filled, { fields }: Description, server: Server): Promise<FieldDef[][]> {
  if (fields.every(({ tableID }) => tableID !== 0)) return [];
  const indexes = valuesInColumns(statement, POSTGRES).filter((index) => !isCast(statement.pieces, index));
  const tried = new Set([textOf(statement)]);
  const found: FieldDef[][] = [];
  for (const changed of [...indexes.map((index) => [index]), indexes])
    for (const kind of KINDS) {
      const values = statement.values.map((value, index) => (changed.includes(index) ? kind : value));
      if (tried.size === tried.add(textOf({ ...statement, values })).size) continue;
      const other = await server.describe(values);
      if (other) found.push(other.fields);
    }
  return found;
}

const isNumber = ({ plain, isArray }: Type) =>
  !isArray && [INTEGER, LONG_INTEGER, DECIMAL, FLOAT].includes(plainSchema(plain.id));

/** A column whose type depends on the values that are bound. */
function varying(name: string, types: Type[]): ColumnType {
  if (!types.every(isNumber)) return { name, schema: {} };
  const isWhole = types.every(({ plain }) => [INTEGER, LONG_INTEGER].includes(plainSchema(plain.id)));
  const isDecimal = types.some(({ plain }) => plain.id === NUMERIC);
  return { name, schema: orNull(isWhole ? LONG_INTEGER : DECIMAL), ...(isDecimal && { isDecimal }) };
}

const [BOOLEAN, UUID] = [16, 2950];
/** `date`, `time`, `timestamp`, `timestamptz` and `timetz`. */
const TIMES = [1082, 1083, 1114, 1184, 1266];

/**
 * Every value that might be bound, since one that is left out is reported as a mistake. Text is read as the type's
 * literal. A number or a boolean has its own type, which a column of text takes in an insert, so text has no schema.
 */
function bindable(type: Type, pieces: string[], index: number): SchemaObject | undefined {
  if (type.isArray) {
    const items = type.labels && { anyOf: [orNull({ type: "string", enum: type.labels }), { type: "array" }] };
    return { type: ["array", "string"], pattern: "^\\s*[{[]", ...(items && { items }) };
  }
  if (type.labels) return { type: "string", enum: type.labels };
  if (isNumber(type)) return BINDS_AS_NUMBER;
  // With a cast, any value is read as a literal, such as 1 for true. And a number can be taken from a date.
  if (isCast(pieces, index) || /-[\s(]*$/.test(pieces[index] ?? "")) return undefined;
  if (type.plain.id === BOOLEAN) return { type: ["boolean", "string"], pattern: "^\\s*[01tTfFyYnNoO]" };
  return type.plain.id === UUID || TIMES.includes(type.plain.id) ? { type: "string" } : undefined;
}

async function readOrigins(read: Read, fields: FieldDef[]) {
  const keys = fields
    .filter(({ tableID }) => tableID)
    .map((field) => `(${field.tableID >>> 0}::oid, ${field.columnID})`);
  if (keys.length === 0) return [];
  const rows = await read(`select a.attrelid as id, a.attnum as number, a.attrelid::regclass::text as "table",
      a.attname as "column", ${HAS_NO_NULL} as "hasNoNull"
    from pg_attribute a where (a.attrelid, a.attnum) in (values ${keys.join(", ")})`);
  return fields.map((field) => rows.find(({ id, number }) => id === field.tableID >>> 0 && number === field.columnID));
}

// The driver reads an OID as a signed number.
const typeIdOf = (field: FieldDef): TypeId => ({ id: field.dataTypeID >>> 0, modifier: field.dataTypeModifier });

export async function statementTypes(
  statement: Filled,
  described: Description,
  server: Server,
): Promise<StatementTypes> {
  const { fields } = described;
  const versions = [fields, ...(await otherFields(statement, described, server))];
  // A parameter that we have cast shows only the type of its sample.
  const nulls = statement.values.map(() => null);
  const isSampled = textOf({ ...statement, values: nulls }) !== textOf(statement);
  const inferred = isSampled ? await server.describe(nulls) : described;
  const parameterIds = (inferred ?? described).parameterTypes.map((id) => ({ id: id >>> 0, modifier: -1 }));

  const typeOf = await readTypes(server.read, [...versions.flat().map(typeIdOf), ...parameterIds]);
  const origins = await readOrigins(server.read, fields);
  const isPlain = plainSelect(textOf(statement), POSTGRES, false) !== undefined;

  const columns = distinct(fields.map(({ name }) => name)).map((name, index) => {
    const types = versions.map((version) => typeOf(typeIdOf(version[index] as FieldDef)));
    if (new Set(types).size > 1) return varying(name, types);
    const origin = origins[index];
    const column = columnOf(name, types[0] as Type, isPlain && origin?.hasNoNull === true);
    return origin ? { ...column, origin: { table: String(origin.table), column: String(origin.column) } } : column;
  });
  const parameters = parameterIds.map((id, index): ParameterType => {
    if (!inferred && ["number", "boolean"].includes(typeof statement.values[index])) return {};
    const schema = bindable(typeOf(id), statement.pieces, index);
    return { type: typeOf(id).name, ...(schema && { schema }) };
  });
  return { columns, parameters };
}
