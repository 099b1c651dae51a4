// Runs one statement on a DuckDB connection, and leaves no part of it open.

import { type DuckDBConnection, type DuckDBResult, ResultReturnType, StatementType } from "@duckdb/node-api";
import type { Query, Rows } from "../dialect.js";
import { RowCollector } from "../rows.js";
import { bind } from "./parameters.js";
import { fromValue } from "./values.js";

export const CHANGES_ROWS = [
  StatementType.INSERT,
  StatementType.UPDATE,
  StatementType.DELETE,
  StatementType.MERGE_INTO,
];

async function collect(result: DuckDBResult, query: Query): Promise<Rows> {
  const collector = new RowCollector(query);
  if (result.returnType !== ResultReturnType.QUERY_RESULT) return collector.result;
  const [columns, types] = [result.columnNames(), result.columnTypes()];
  for await (const chunk of result) {
    for (let row = 0; row < chunk.rowCount; row++) {
      const values = chunk.getRowValues(row).map((value, column) => fromValue(value, types[column]));
      if (!collector.add(columns, values)) return collector.result;
    }
  }
  return collector.result;
}

export async function execute(connection: DuckDBConnection, text: string, query: Query): Promise<Rows> {
  const statement = await connection.prepare(text);
  let result: DuckDBResult | undefined;
  try {
    bind(statement, query);
    if (!query.write) {
      result = await statement.stream();
      return await collect(result, query);
    }
    // A write must run to completion, even if the rows that it returns do not fit.
    const whole = await statement.run();
    result = whole;
    if (!CHANGES_ROWS.includes(statement.statementType)) return await collect(whole, query);
    const changes = whole.returnType === ResultReturnType.QUERY_RESULT ? whole.rowCount : whole.rowsChanged;
    return { ...(await collect(whole, query)), changes };
  } finally {
    result?.closeSync();
    statement.destroySync();
  }
}
