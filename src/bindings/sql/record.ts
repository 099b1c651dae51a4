// Has the database describe a `sql` binding's statement, and its tables, for the record of types.

import { isDeepStrictEqual } from "node:util";
import type { ColumnType, RecordedStatement, StatementTypes } from "../../manifest/infer/record.js";
import type { Entry, Manifest } from "../../manifest/types.js";
import { canonicalJson, type Dict } from "../../util/json.js";
import type { Database } from "./database.js";
import { fillIdentifiers } from "./identifiers.js";
import type { SqlSpec } from "./spec.js";
import { variantsOf } from "./variants.js";

const areAlike = (values: unknown[]) => values.every((value) => isDeepStrictEqual(value, values[0]));

function mergeColumn(versions: ColumnType[]): ColumnType {
  const first = versions[0] as ColumnType;
  if (areAlike(versions)) return first;
  const schemas = [...new Map(versions.map(({ schema }) => [canonicalJson(schema), schema])).values()];
  return { name: first.name, schema: schemas.length > 1 ? { anyOf: schemas } : first.schema };
}

/** What holds whichever of these statements runs. */
function merge(all: StatementTypes[]): StatementTypes {
  const [first = { parameters: [] }] = all;
  const hasSameNames = areAlike(all.map(({ columns }) => columns?.map(({ name }) => name)));
  return {
    parameters: first.parameters.map((own, index) => (areAlike(all.map((one) => one.parameters[index])) ? own : {})),
    columns: hasSameNames
      ? first.columns?.map((_, index) => mergeColumn(all.flatMap(({ columns }) => columns?.[index] ?? [])))
      : undefined,
  };
}

export async function recordStatement(
  spec: SqlSpec,
  { manifest, entry }: { manifest: Manifest; entry: Entry },
  database: Database,
  signal: AbortSignal,
): Promise<RecordedStatement | undefined> {
  if (spec.query === undefined) return undefined;
  const { digest, statement, variants } = variantsOf(spec, manifest, entry);
  const described: StatementTypes[] = [];
  for (const valueFor of variants) {
    const filled = fillIdentifiers(statement, spec.identifiers ?? [], database.quote, valueFor);
    described.push(await database.withSession(signal, (session) => session.prepare(filled, spec.write ?? false)));
  }
  return { digest, ...merge(described) };
}

/** Comments and defaults are left out, since they may hold anything. */
export async function recordTables(database: Database, signal: AbortSignal): Promise<Dict<ColumnType[]>> {
  const tables = (await database.tableTypes(signal)).filter(({ columns }) => columns.length > 0);
  const typeOnly = ({ name, type, schema, isDecimal }: ColumnType) => ({ name, type, schema, isDecimal });
  return Object.fromEntries(tables.map(({ name, columns }) => [name, columns.map(typeOnly)]));
}
