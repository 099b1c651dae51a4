// The types of the columns of each table and view.

import type { SchemaObject } from "../../../schema/walk.js";
import type { Prepare, Read, TableColumnType, TableTypes } from "../dialect.js";
import { withColumns } from "../each-table.js";
import { LONG_INTEGER, NUMBER, TEXT } from "../schemas.js";
import { describe, IS_ROWID } from "./describe.js";
import { quoted } from "./tokens.js";
import { ANY_VALUE, affinityOf } from "./values.js";

const STORED_COLUMNS = `select t.name as "table", c.name, c."notnull" or ${IS_ROWID} as isRequired,
    coalesce(lower(c.dflt_value), 'null') <> 'null' or ${IS_ROWID} as hasDefault, c.hidden > 1 as isGenerated
  from (select name from pragma_table_list where schema = 'main' and type = 'table' limit -1) t,
    pragma_table_xinfo(t.name) c`;

/** A date has numeric affinity, and may be kept as text. No input can be bound as bytes, so a blob takes none. */
function accepts(type: string): SchemaObject | undefined {
  const affinity = affinityOf(type);
  if (affinity === "blob") return type === "" ? ANY_VALUE : undefined;
  return { integer: LONG_INTEGER, text: TEXT, real: NUMBER, numeric: ANY_VALUE }[affinity];
}

export async function tableTypes(read: Read, prepare: Prepare): Promise<TableTypes[]> {
  const stored = new Map((await read(STORED_COLUMNS)).map((row) => [`${row.table}\0${row.name}`, row]));
  return withColumns(await describe(read), read, async (table) => {
    const { columns = [] } = await prepare(`select * from ${quoted(table.name)}`);
    return columns.map((column): TableColumnType => {
      const { isRequired, hasDefault, isGenerated } = stored.get(`${table.name}\0${column.name}`) ?? {};
      return {
        ...column,
        isRequired: Boolean(isRequired),
        hasDefault: Boolean(hasDefault),
        isGenerated: Boolean(isGenerated),
        accepts: accepts(column.type ?? ""),
      };
    });
  });
}
