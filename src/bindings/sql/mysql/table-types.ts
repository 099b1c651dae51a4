// The types of each table's columns. They are those of a select, so that there is one way to work them out.

import type { ColumnType } from "../../../manifest/infer/record.js";
import type { SchemaObject } from "../../../schema/walk.js";
import { type Dict, own } from "../../../util/json.js";
import type { Prepare, Read, TableTypes } from "../dialect.js";
import { ACCEPTS, BYTES, NUMBER, TEXT } from "../schemas.js";
import { isExactDecimal, labelsOf } from "./catalog.js";
import { describe, groupBy, IN_SCOPE, nameOf } from "./describe.js";

const COLUMNS = `select ${nameOf()} as owner, table_schema as home, table_name as own, column_name as name,
    column_type as type, is_nullable as nullable, column_default as initial, extra as extra, column_comment as note,
    version() like '%MariaDB%' as mariadb
  from information_schema.columns where ${IN_SCOPE} and privileges like '%select%' order by ordinal_position`;

const BITS: Dict<number> = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };
const INPUTS: Dict<SchemaObject> = {
  float: NUMBER,
  double: NUMBER,
  year: { type: "integer", minimum: 0, maximum: 2155 },
  date: ACCEPTS.date,
  // A row gives both in the session's zone, with no offset.
  datetime: ACCEPTS.localTime,
  timestamp: ACCEPTS.localTime,
  json: ACCEPTS.json,
};

function inputOf(type: string, { schema }: ColumnType): SchemaObject | undefined {
  const [, name = "", size] = /^(\w+)(?:\((\d+))?/.exec(type) ?? [];
  const [bits, labels] = [own(BITS, name), labelsOf(type)];
  if (bits) return ACCEPTS.integer(bits, !type.includes("unsigned"));
  if (name === "bit") return ACCEPTS.integer(Number(size) > 53 ? 64 : Number(size), false);
  if (name === "decimal") return ACCEPTS.decimal(isExactDecimal(type));
  if (own(INPUTS, name)) return own(INPUTS, name);
  // What is left with no schema is MariaDB's JSON, or a geometry or a vector, which a function must make.
  if (schema.type === undefined) return name.endsWith("text") ? ACCEPTS.json : undefined;
  if (schema.contentEncoding) return BYTES;
  if (labels) return { ...TEXT, enum: labels };
  return name.endsWith("char") ? { ...TEXT, maxLength: Number(size) } : TEXT;
}

const quoted = (name: unknown) => `\`${String(name).replaceAll("`", "``")}\``;

export async function tableTypes(read: Read, prepare: Prepare): Promise<TableTypes[]> {
  const tables = await describe(read);
  const shown = (await read(COLUMNS)).filter(({ extra }) => !/invisible/i.test(String(extra)));
  const byTable = groupBy(shown, "owner");
  const typed: TableTypes[] = [];
  for (const table of tables) {
    const rows = byTable.get(table.name) ?? [];
    const from = `${quoted(rows[0]?.home)}.${quoted(rows[0]?.own)}`;
    // The catalog lists a view that cannot be read, such as one whose definer has gone.
    const selected = await prepare(`select ${rows.map(({ name }) => quoted(name)).join(", ")} from ${from}`).catch(
      (error) => (table.isView ? undefined : Promise.reject(error)),
    );
    const columns = rows.map(({ name, type, nullable, initial, extra, note, mariadb }, index) => {
      const column = selected?.columns?.[index] ?? { name: String(name), schema: {} };
      const accepts = selected && inputOf(String(type), column);
      // MariaDB writes a default as SQL.
      const hasValue = initial !== null && !(mariadb && initial === "NULL");
      const isGenerated = /(virtual|stored) generated|row (start|end)/i.test(String(extra));
      return {
        ...column,
        type: String(type),
        ...(accepts && { accepts }),
        ...(note ? { comment: String(note) } : {}),
        isRequired: nullable === "NO",
        hasDefault: hasValue || isGenerated || /auto_increment/i.test(String(extra)),
        isGenerated,
      };
    });
    typed.push({ ...table, columns });
  }
  return typed;
}
