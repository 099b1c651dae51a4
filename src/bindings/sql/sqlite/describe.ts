import { messageOf } from "../../../util/errors.js";
import type { Dict } from "../../../util/json.js";
import type { Read, Table } from "../dialect.js";

const LISTED = `from sqlite_master m
  where m.type in ('table', 'view') and m.name not like 'sqlite\\_%' escape '\\'
    and m.name not in (select name from pragma_table_list where type = 'shadow')`;

const DETAILS = `select m.name,
    (select json_group_array(json_object('name', name, 'type', type, 'notNull', "notnull", 'key', pk))
      from pragma_table_xinfo(m.name) where hidden <> 1) as columns,
    (select json_group_array(json_object('id', id, 'table', "table", 'from', "from", 'to', "to"))
      from (select * from pragma_foreign_key_list(m.name) order by id desc, seq)) as links
  from sqlite_master m where`;

/** Whether column `c` of table `t` is its rowid, which is never NULL. Any other primary key has an index. */
export const IS_ROWID = "(c.pk = 1 and not exists (select 1 from pragma_index_list(t.name) where origin = 'pk'))";

type Columns = { name: string; type: string; notNull: number; key: number }[];
type Links = { id: number; table: string; from: string; to: string | null }[];

/** A view or a virtual table may need a table or a module that is gone, so each is read apart from the rest. */
async function readTables(read: Read): Promise<Dict[]> {
  const listed = await read(`select m.name, m.type = 'view' as is_view, m.rootpage ${LISTED} order by m.name`);
  const stored = await read(`${DETAILS} m.type = 'table' and m.rootpage > 0`);
  const details = new Map(stored.map((table) => [table.name, table]));
  for (const { name } of listed.filter(({ rootpage }) => !rootpage)) {
    const [found = {}] = await read(`${DETAILS} m.name = '${String(name).replaceAll("'", "''")}'`).catch((error) => [
      { comment: `It cannot be read. ${messageOf(error)}` },
    ]);
    details.set(name, found);
  }
  return listed.map((table) => ({ ...table, ...details.get(table.name) }));
}

/** SQLite has no comments on tables or columns, so `comment` only says why one cannot be read. */
export async function describe(read: Read): Promise<Table[]> {
  const tables = (await readTables(read)).map(({ name, is_view, comment, columns = "[]", links = "[]" }) => {
    const all: Columns = JSON.parse(String(columns));
    const key = all.filter(({ key }) => key > 0).sort((a, b) => a.key - b.key);
    return {
      name: String(name),
      isView: is_view === 1,
      comment: comment as string | undefined,
      all,
      key,
      links: JSON.parse(String(links)) as Links,
    };
  });
  const keys = new Map(tables.map(({ name, key }) => [name.toLowerCase(), key.map((column) => column.name)]));
  return tables.map(({ name, isView, comment, all, links }) => ({
    name,
    schema: "main",
    isView,
    comment,
    columns: all.map(({ name, type, notNull, key }) => ({
      name,
      type: type.toLowerCase(),
      nullable: !notNull && !key,
    })),
    primaryKey: keys.get(name.toLowerCase()),
    foreignKeys: [...new Set(links.map(({ id }) => id))].map((id) => {
      const parts = links.filter((link) => link.id === id);
      const table = parts[0]?.table ?? "";
      // A key that names no columns refers to the other table's primary key.
      const references = parts.map(({ to }, index) => to ?? keys.get(table.toLowerCase())?.[index] ?? "rowid");
      return { columns: parts.map(({ from }) => from), table, references };
    }),
  }));
}
