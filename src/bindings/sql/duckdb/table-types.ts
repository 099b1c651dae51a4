// The types of the columns of each table, view and data file.

import type { SchemaObject } from "../../../schema/walk.js";
import { isObject, toList } from "../../../util/json.js";
import type { Prepare, Read, Table, TableColumnType, TableTypes } from "../dialect.js";
import { withColumns } from "../each-table.js";
import { NUMBER } from "../schemas.js";
import { KEYWORDS, qualified } from "./describe.js";

const DEFAULTS = `with ${KEYWORDS}
  select ${qualified("table_name")} as "table", column_name as name, is_generated as "isGenerated",
    coalesce(column_default, 'NULL') <> 'NULL' and not is_generated as "hasDefault"
  from duckdb_columns() where database_name = current_database()`;

const FORMATS = new Map([
  ["date", "date"],
  ["uuid", "uuid"],
  ["timestamp with time zone", "date-time"],
]);

/** What a column gives, it takes back. The exception is an object, which is bound as text that only JSON can read. */
function accepts(type: string, given: SchemaObject): SchemaObject | undefined {
  if (type === "json") return {};
  if (/^(float|double)$/.test(type)) return NUMBER;
  const types = toList(given.type).filter((name) => name !== "null");
  if (types.length === 0 || types.includes("object")) return undefined;
  if (types.includes("array")) {
    const items = isObject(given.items) ? accepts(type.replace(/\[\d*\]$/, ""), given.items) : undefined;
    return items?.type && !items.contentEncoding ? { type: "array", items } : undefined;
  }
  return {
    ...given,
    type: types.length === 1 ? types[0] : types,
    ...(given.enum && { enum: given.enum.filter((value) => value !== null) }),
    ...(FORMATS.has(type) && { format: FORMATS.get(type) }),
  };
}

export async function tableTypes(described: Table[], read: Read, prepare: Prepare): Promise<TableTypes[]> {
  const stored = new Map((await read(DEFAULTS)).map((row) => [`${row.table}\0${row.name}`, row]));

  async function columnsOf({ name, columns: listed }: Table): Promise<TableColumnType[]> {
    // The catalog has a view's columns as they were when it was made, and `describe` reads only the start of a file.
    const { columns = [] } = await prepare(`select * from ${name}`);
    return columns.map((column) => {
      const { comment, nullable = true } = listed?.find((one) => one.name === column.name) ?? {};
      const { hasDefault, isGenerated } = stored.get(`${name}\0${column.name}`) ?? {};
      return {
        ...column,
        comment: comment || undefined,
        isRequired: !nullable,
        hasDefault: Boolean(hasDefault),
        isGenerated: Boolean(isGenerated),
        accepts: accepts(column.type ?? "", column.schema),
      };
    });
  }

  // A file's comment only says how much of it `describe` read.
  const tables = described.map((table) => (table.name.startsWith("'") ? { ...table, comment: undefined } : table));
  return withColumns(tables, read, columnsOf);
}
