import { messageOf } from "../../util/errors.js";
import { clip } from "../../util/text.js";
import type { Read, Table, TableColumnType, TableTypes } from "./dialect.js";

/** Gives each table its columns. One that cannot be read gets none, and a comment that says why. */
export async function withColumns(
  tables: Table[],
  read: Read,
  columnsOf: (table: Table) => Promise<TableColumnType[]>,
): Promise<TableTypes[]> {
  const typed: TableTypes[] = [];
  for (const table of tables) {
    try {
      typed.push({ ...table, columns: await columnsOf(table) });
    } catch (error) {
      // This throws too if the fault is the connection's.
      await read("select 1");
      typed.push({ ...table, columns: [], comment: clip(`It cannot be read. ${messageOf(error)}`, 600) });
    }
  }
  return typed;
}
