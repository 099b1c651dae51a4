// The types of a statement's columns and parameters.

import mysql, { type FieldPacket } from "mysql2";
import type { ColumnType, ParameterType, StatementTypes } from "../../../manifest/infer/record.js";
import type { SchemaObject } from "../../../schema/walk.js";
import type { Dict } from "../../../util/json.js";
import { type Syntax, wordsOf } from "../lexer.js";
import { plainSelect, unquoted } from "../plain-select.js";
import { distinct } from "../rows.js";
import { BINDS_AS_NUMBER, BYTES, DECIMAL, INTEGER, LONG_INTEGER, NUMBER, orNull, TEXT } from "../schemas.js";
import type { Filled } from "../statement.js";
import { valuesInColumns } from "../value-flow.js";
import { isExactDecimal, labelsOf } from "./catalog.js";
import type { Prepared } from "./channel.js";
import { nameOf } from "./describe.js";
import { conversionOf } from "./values.js";

type Read = (query: Filled) => Promise<Dict[]>;

/** A column of a table or a view. */
interface Origin {
  table: string;
  column: string;
  type: string;
  hasNoNull: boolean;
}

const [NOT_NULL_FLAG, UNSIGNED_FLAG, ENUM_FLAG] = [1, 32, 256];
const has = ({ flags }: FieldPacket, flag: number) => (Number(flags) & flag) !== 0;

/** With both names given, the server opens only that table. */
const about = (start: string, values: unknown[]) => ({
  pieces: [`${start} where table_schema = `, " and table_name = ", ""],
  values,
});
const COLUMNS = `select ${nameOf()} as owner, table_name as own, column_name as name, column_type as type,
  is_nullable as nullable from information_schema.columns`;
const KIND = "select table_name as own, table_type as kind from information_schema.tables";

async function readTable(read: Read, schema: string, table: string): Promise<Origin[]> {
  const ask = async (start: string) => (await read(about(start, [schema, table]))).filter(({ own }) => own === table);
  const isBase = (await ask(KIND)).some(({ kind }) => kind === "BASE TABLE" || kind === "SYSTEM VERSIONED");
  return (await ask(COLUMNS)).map(({ owner, name, type, nullable }) => ({
    table: String(owner),
    column: String(name),
    type: String(type),
    hasNoNull: isBase && nullable === "NO",
  }));
}

/** The names that may be those of subqueries: `with a as (…)`, `with a (x) as (…)` and `(…) as a`. */
function ownNames(words: string[]): string[] {
  const isOwn = (_: string, index: number) => {
    const [before, after] = [words[index - 1] ?? "", words[index + 1]];
    if ((before === "as" ? words[index - 2] : before) === ")") return true;
    return /^(with|recursive|,)$/.test(before) && (after === "as" ? words[index + 2] : after) === "(";
  };
  return words.filter(isOwn).map(unquoted);
}

/** The server also names a subquery as a column's table, so only what the catalog has counts, if nothing hides it. */
async function readOrigins(read: Read, fields: FieldPacket[], hidden: string[]): Promise<(Origin | undefined)[]> {
  const tables = new Map<string, Origin[]>();
  const origins = [];
  for (const { schema, orgTable, orgName } of fields) {
    const key = `${schema}\0${orgTable}`;
    if (schema && orgTable && !hidden.includes(orgTable.toLowerCase()) && !tables.has(key))
      tables.set(key, await readTable(read, schema, orgTable));
    origins.push(tables.get(key)?.find(({ column }) => column.toLowerCase() === orgName.toLowerCase()));
  }
  return origins;
}

const NAMES: Dict<string> = {
  TINY: "tinyint",
  SHORT: "smallint",
  INT24: "mediumint",
  LONG: "int",
  LONGLONG: "bigint",
  NEWDECIMAL: "decimal",
  NEWDATE: "date",
};

/** The name of a type that no table declares. */
function typeNameOf(field: FieldPacket): string {
  const { schema } = conversionOf(field);
  const code = (mysql.Types as unknown as Dict<string>)[String(field.columnType)] ?? "";
  if (field.extendedFormat === "json") return "json";
  if (/STRING|BLOB|VARCHAR/.test(code)) return schema === BYTES ? "blob" : "text";
  const isUnsigned = has(field, UNSIGNED_FLAG) && /INT|LONG|TINY|SHORT/.test(code);
  return (NAMES[code] ?? code.toLowerCase()) + (isUnsigned ? " unsigned" : "");
}

function schemaOf(field: FieldPacket, declared = ""): SchemaObject {
  const { schema } = conversionOf(field);
  if (schema === DECIMAL && isExactDecimal(declared)) return NUMBER;
  // 2^53 is the first integer that is given as text.
  if (schema === LONG_INTEGER && Number(/^bit\((\d+)/.exec(declared)?.[1]) <= 53) return INTEGER;
  const labels = schema === TEXT && has(field, ENUM_FLAG) && labelsOf(declared);
  // Outside strict mode, or with `insert ignore`, a wrong label is stored as empty text.
  return labels ? { ...TEXT, enum: [...new Set([...labels, ""])] } : schema;
}

/** MySQL infers a parameter's type, and MariaDB calls each one text or NULL. Both convert whatever they get. */
function parameterOf(field: FieldPacket): ParameterType {
  const { schema } = conversionOf(field);
  if (field.columnType === mysql.Types.NULL || schema === BYTES || typeNameOf(field) === "text") return {};
  const isNumber = [INTEGER, LONG_INTEGER, DECIMAL].includes(schema) && field.columnType !== mysql.Types.BIT;
  return {
    type: typeNameOf(field),
    ...(isNumber && { schema: { ...BINDS_AS_NUMBER, type: ["number", "string", "boolean"] } }),
  };
}

export async function statementTypes(
  statement: Filled,
  { columns: fields, parameters }: Pick<Prepared, "columns" | "parameters">,
  syntax: Syntax,
  read: Read,
): Promise<StatementTypes> {
  const sql = statement.pieces.join(" ? ");
  const words = [...wordsOf(sql, syntax)];
  const origins = await readOrigins(read, fields, ownNames(words));
  const plain = plainSelect(sql, syntax, true);
  const plainTable = plain && unquoted(plain.table.at(-1) ?? "").toLowerCase();
  // The server works the types out again when it has the values, and those of variables.
  const mayVary = valuesInColumns(statement, syntax).length > 0 || words.includes("@");
  // Where rows may pass through a subquery or a union, an origin is good for a warning, and no schema rests on it.
  const isDirect = plain || words.filter((word) => word === "select" || word === "values").length <= 1;

  const columns = distinct(fields.map(({ name }) => name)).map((name, index): ColumnType => {
    const [field, origin] = [fields[index] as FieldPacket, origins[index]];
    const known = { name, ...(origin && { origin: { table: origin.table, column: origin.column } }) };
    if (mayVary && !(origin && isDirect)) return { ...known, schema: {} };
    const schema = schemaOf(field, isDirect ? origin?.type : undefined);
    // A column that is read through a view can have the view's own table as its origin.
    const hasNoNull = origin?.hasNoNull && has(field, NOT_NULL_FLAG) && field.orgTable.toLowerCase() === plainTable;
    return {
      ...known,
      type: origin?.type ?? typeNameOf(field),
      schema: hasNoNull ? schema : orNull(schema),
      ...(conversionOf(field).schema === DECIMAL && { isDecimal: true }),
    };
  });
  return { columns, parameters: parameters.map(parameterOf) };
}
