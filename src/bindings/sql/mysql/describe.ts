import type { Dict } from "../../../util/json.js";
import type { Read, Table } from "../dialect.js";

/** The URL's database, or every one but the server's own if it names none. */
export const IN_SCOPE = `(table_schema = database() or database() is null
  and table_schema not in ('mysql', 'sys', 'information_schema', 'performance_schema'))`;
export const nameOf = (prefix = "") =>
  `concat(if(${prefix}table_schema <=> database(), '', concat(${prefix}table_schema, '.')), ${prefix}table_name)`;

// The lists are joined here, since MariaDB joins these views slowly, and `group_concat` cuts long lists short.
const TABLES = `select ${nameOf()} as owner, database() as home, table_type as kind, table_comment as note
  from information_schema.tables where ${IN_SCOPE} order by 1`;
const COLUMNS = `select ${nameOf()} as owner, column_name as name, column_type as type, is_nullable as nullable,
    column_comment as note
  from information_schema.columns where ${IN_SCOPE} and privileges like '%select%' order by ordinal_position`;
const KEYS = `select ${nameOf()} as owner, constraint_name as id, column_name as name,
    ${nameOf("referenced_")} as parent, referenced_column_name as target
  from information_schema.key_column_usage
  where ${IN_SCOPE} and (constraint_name = 'PRIMARY' or referenced_table_name is not null)
  order by constraint_name, ordinal_position`;

export function groupBy(rows: Dict[], key: string): Map<unknown, Dict[]> {
  const groups = new Map<unknown, Dict[]>();
  for (const row of rows) groups.get(row[key])?.push(row) ?? groups.set(row[key], [row]);
  return groups;
}

const listOf = (rows: Dict[], key: string) => rows.map((row) => String(row[key]));

export async function describe(read: Read): Promise<Table[]> {
  const tables = await read(TABLES);
  const columns = groupBy(await read(COLUMNS), "owner");
  const keys = groupBy(await read(KEYS), "owner");
  return tables
    .filter(({ owner }) => columns.has(owner))
    .map(({ owner, home, kind, note }) => {
      const ownKeys = groupBy(keys.get(owner) ?? [], "id");
      const primary = ownKeys.get("PRIMARY");
      ownKeys.delete("PRIMARY");
      const foreignKeys = [...ownKeys.values()].map((parts) => ({
        columns: listOf(parts, "name"),
        table: String(parts[0]?.parent),
        references: listOf(parts, "target"),
      }));
      return {
        name: String(owner),
        schema: home ? String(home) : undefined,
        isView: kind === "VIEW",
        // Every view has the comment "VIEW".
        comment: kind === "VIEW" ? undefined : String(note ?? ""),
        columns: (columns.get(owner) ?? []).map((column) => ({
          name: String(column.name),
          type: String(column.type),
          nullable: column.nullable === "YES",
          comment: String(column.note ?? ""),
        })),
        primaryKey: primary && listOf(primary, "name"),
        foreignKeys,
      };
    });
}
