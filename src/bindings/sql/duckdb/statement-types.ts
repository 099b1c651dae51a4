// Describes a statement's columns and parameters, in a worker, without running it.

import {
  type DuckDBConnection,
  type DuckDBPreparedStatement,
  type DuckDBType,
  DuckDBTypeId,
  StatementType,
} from "@duckdb/node-api";
import type { ColumnType, ParameterType, StatementTypes } from "../../../manifest/infer/record.js";
import { POSTGRES } from "../lexer.js";
import { plainSelect, unquoted } from "../plain-select.js";
import { distinct } from "../rows.js";
import { DECIMAL, orNull } from "../schemas.js";
import { type Filled, joinPieces } from "../statement.js";
import { lowerCase } from "./describe.js";
import { CHANGES_ROWS } from "./execute.js";
import { CHANGES_SCHEMA, wordsOf } from "./guard.js";
import { reachOf } from "./parameter-reach.js";
import { bindableAs, textOf } from "./parameters.js";
import { schemaOf } from "./values.js";

/** Has `work` prepare a statement, once the CSV files in it have been surveyed. */
type WithFiles = <T>(text: string, work: (text: string) => Promise<T>) => Promise<T>;

interface Prepared {
  kind: StatementType;
  /** Absent if DuckDB cannot tell without the parameters' values, or the data, as for a `pivot`. */
  columns?: { name: string; type?: DuckDBType }[];
  /** By their positions. */
  parameters: Map<number, DuckDBType | undefined>;
}

const GIVES_ROWS = [StatementType.SELECT, StatementType.CALL];

/** The driver throws for a type that is not known. */
function known(typeOf: () => DuckDBType): DuckDBType | undefined {
  try {
    return typeOf();
  } catch {
    return undefined;
  }
}

function read(statement: DuckDBPreparedStatement): Prepared {
  const columns = Array.from({ length: statement.columnCount }, (_, index) => ({
    name: statement.columnName(index),
    type: known(() => statement.columnType(index)),
  }));
  const parameters = Array.from(
    { length: statement.parameterCount },
    (_, index) => [index + 1, known(() => statement.parameterType(index + 1))] as const,
  );
  const isResolved = columns.some(({ type }) => type);
  return { kind: statement.statementType, columns: isResolved ? columns : undefined, parameters: new Map(parameters) };
}

/** A NULL that can be told from the statement's own in the name of a column, which is the text of its expression. */
const standIn = (position: number) => `getvariable('$${position}')`;
const withoutStandIns = (name: string) => name.replace(/getvariable\('(\$\d+)'\)/g, "$1");

const nameOf = (type: DuckDBType) => lowerCase(type.alias ?? String(type));

const STORED_COLUMNS = `select column_name, is_nullable, if(schema_name = 'main', '', schema_name || '.') || table_name
  from duckdb_columns()
  where database_name = current_database() and schema_name = $1 collate nocase and table_name = $2 collate nocase
    and table_oid in (select table_oid from duckdb_tables())
  order by column_index`;

/** DuckDB does not say where a column comes from, so that is known only for a plain select from a table. */
async function storedColumns(connection: DuckDBConnection, text: string, words: string[], count: number) {
  const plain = plainSelect(text, POSTGRES, false);
  if (!plain || plain.table.length > 2) return [];
  const path = ["main", ...plain.table.map(unquoted)].slice(-2);
  const stored = (await connection.runAndReadAll(STORED_COLUMNS, path))
    .getRows()
    .map(([column, isNullable, table]) => ({
      origin: { table: String(table), column: String(column) },
      isNullable,
    }));
  const named = (name: string) => {
    const found = stored.filter(({ origin }) => origin.column.toLowerCase() === unquoted(name).toLowerCase());
    return found.length === 1 ? found[0] : undefined;
  };
  // `address.id` is a field of a struct, and not the table's `id`.
  if (words.some((word, index) => words[index + 1] === "." && named(word))) return [];
  const columns = plain.items.flatMap((item) => (item === "*" ? stored : [item ? named(item) : undefined]));
  return columns.length === count ? columns : [];
}

function parameterOf(type: DuckDBType | undefined, isAside: boolean, isCast: boolean, words: string[]): ParameterType {
  // In the result, as in `coalesce(mood, $1)`, a value of another type changes the column's.
  if (!type || !(isAside || isCast)) return {};
  // Other text equals no member of an enum, and is no error. That has a use in `$1 = 'all' or mood = $1`.
  const hasChoice = !isCast && type.typeId === DuckDBTypeId.ENUM && words.some((word) => /^(or|case|if)$/.test(word));
  const schema = hasChoice ? undefined : bindableAs(type);
  return { type: nameOf(type), ...(schema && { schema }) };
}

export async function statementTypes(
  connection: DuckDBConnection,
  filled: Filled,
  withFiles: WithFiles,
): Promise<StatementTypes> {
  const prepare = (sql: string) =>
    withFiles(sql, async (redirected) => {
      const statement = await connection.prepare(redirected);
      try {
        return read(statement);
      } finally {
        statement.destroySync();
      }
    });
  const text = textOf(filled);
  const prepared = await prepare(text);
  const words = await wordsOf(connection, text);
  const isWrite = CHANGES_ROWS.includes(prepared.kind);
  const reach = reachOf(words, isWrite);
  const parameters = filled.values.map((_, index) =>
    parameterOf(prepared.parameters.get(index + 1), reach.isAside[index] ?? false, reach.isCast[index] ?? false, words),
  );
  if (isWrite ? !reach.hasList : CHANGES_SCHEMA.test(words[0] ?? "")) return { columns: [], parameters };
  if (reach.changesNames || !(isWrite || GIVES_ROWS.includes(prepared.kind))) return { parameters };

  // One parameter of no certain type, as in `$1 is null`, leaves DuckDB unable to describe any column.
  const withNulls = joinPieces(filled.pieces, (at) => `${reach.isCast[at - 1] ? `$${at}` : ` ${standIn(at)}`} `);
  const found = prepared.columns ?? (await prepare(withNulls).catch(() => undefined))?.columns;
  if (!found) return { parameters };

  const names = distinct(found.map(({ name }) => withoutStandIns(name)));
  const stored = await storedColumns(connection, text, words, found.length);
  const fixed = reach.fixedColumns(found.length);
  const columns = found.map(({ type }, index): ColumnType => {
    const [name = "", source] = [names[index], stored[index]];
    if (!type || (index >= fixed && !source)) return { name, schema: {} };
    const schema = schemaOf(type);
    return {
      name,
      type: nameOf(type),
      schema: source?.isNullable === false ? schema : orNull(schema),
      ...(schema === DECIMAL && { isDecimal: true }),
      ...(source && { origin: source.origin }),
    };
  });
  return { columns, parameters };
}
