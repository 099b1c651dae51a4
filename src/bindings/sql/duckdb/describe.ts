import type { Read, Table } from "../dialect.js";
import { dataFiles, describeFile } from "./data-files.js";

/** A name as a query must write it. */
const written = (name: string) =>
  `if(regexp_full_match(${name}, '[A-Za-z_]\\w*') and lower(${name}) not in (from keywords), ${name}, '"' || replace(${name}, '"', '""') || '"')`;
export const qualified = (table: string) =>
  `if(schema_name = 'main', '', ${written("schema_name")} || '.') || ${written(table)}`;

/** What `qualified` needs in its query's `with`. */
export const KEYWORDS =
  "keywords as (select keyword_name from duckdb_keywords() where keyword_category in ('reserved', 'type_function'))";

const TABLES = `with ${KEYWORDS},
  tables as (
    select database_name, schema_name, table_name, table_oid, comment, false as is_view from duckdb_tables()
    union all
    select database_name, schema_name, view_name, view_oid, comment, true from duckdb_views() where not internal),
  columns as (
    select table_oid, list({name: column_name, type: data_type, nullable: is_nullable, comment: comment} order by column_index) as columns
    from duckdb_columns() group by all),
  named_keys as (select *, ${qualified("referenced_table")} as target from duckdb_constraints()),
  keys as (
    select table_oid, any_value(constraint_column_names) filter (constraint_type = 'PRIMARY KEY') as primary_key,
      list({columns: constraint_column_names, "table": target, "references": referenced_column_names} order by constraint_index)
        filter (constraint_type = 'FOREIGN KEY') as foreign_keys
    from named_keys group by all)
  select ${qualified("table_name")} as name, if(schema_name = 'main', 'main', null) as schema, is_view as "isView", comment, columns,
    primary_key as "primaryKey", foreign_keys as "foreignKeys"
  from tables left join columns using (table_oid) left join keys using (table_oid)
  where database_name = current_database() order by name`;

/** DuckDB's types are in upper case. What is in quotes, such as an enum's values, keeps its case. */
export const lowerCase = (type: string) =>
  type.replace(/'[^']*'|"[^"]*"|\b[A-Z][A-Z_]+\b/g, (part) => (/^['"]/.test(part) ? part : part.toLowerCase()));

export async function describe(read: Read, root: string, files: string[]): Promise<Table[]> {
  const tables = (await read(TABLES)) as unknown[] as Table[];
  for (const pattern of await dataFiles(root, files)) tables.push(...(await describeFile(read, pattern)));
  return tables.map((table) => ({
    ...table,
    columns: table.columns?.map((column) => ({ ...column, type: lowerCase(column.type) })),
  }));
}
