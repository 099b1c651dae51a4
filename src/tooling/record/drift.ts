// Says how the record differs from what the databases say now.

import type { ColumnType, ParameterType, RecordedStatement, TypeRecord } from "../../manifest/infer/record.js";
import { canonicalJson, type Dict, own, unique } from "../../util/json.js";

type Compare<T> = (recorded: T, live: T) => string[];

function compareEach<T>(label: (key: string) => string, recorded: Dict<T>, live: Dict<T>, compare: Compare<T>) {
  return unique([...Object.keys(recorded), ...Object.keys(live)]).flatMap((key) => {
    const [before, now] = [own(recorded, key), own(live, key)];
    if (before === undefined) return [`${label(key)} is new`];
    if (now === undefined) return [`${label(key)} is gone`];
    return compare(before, now).map((difference) => `${label(key)}: ${difference}`);
  });
}

function compareTypes(recorded: ParameterType, live: ParameterType): string[] {
  if (recorded.type !== live.type) return [`was ${recorded.type ?? "untyped"}, and is ${live.type ?? "untyped"}`];
  const [before, now] = [recorded, live].map((item) => Object.fromEntries(Object.entries(item))) as [Dict, Dict];
  const show = (value: unknown) => canonicalJson(value ?? null);
  return ["schema", "origin", "isDecimal"]
    .filter((key) => show(before[key]) !== show(now[key]))
    .map((key) => `its ${key} was ${show(before[key])}, and is ${show(now[key])}`);
}

function compareColumns(recorded: ColumnType[] = [], live: ColumnType[] = []): string[] {
  const byName = (columns: ColumnType[]) => Object.fromEntries(columns.map((column) => [column.name, column]));
  const found = compareEach((name) => `column "${name}"`, byName(recorded), byName(live), compareTypes);
  const isMoved = recorded.some(({ name }, index) => live[index]?.name !== name);
  return found.length === 0 && isMoved ? ["the columns are in another order"] : found;
}

function compareStatements(recorded: RecordedStatement, live: RecordedStatement): string[] {
  const numbered = ({ parameters }: RecordedStatement) => Object.fromEntries(parameters.entries());
  return [
    ...(recorded.digest === live.digest ? [] : ["the statement has changed"]),
    ...compareColumns(recorded.columns, live.columns),
    ...compareEach((index) => `parameter ${Number(index) + 1}`, numbered(recorded), numbered(live), compareTypes),
  ];
}

/** One line for each difference. */
export function driftOf(recorded: TypeRecord, live: TypeRecord): string[] {
  return compareEach(
    (name) => `source "${name}"`,
    recorded.sources,
    live.sources,
    (before, now) => [
      ...compareEach(String, before.statements, now.statements, compareStatements),
      ...compareEach((name) => `table ${name}`, before.tables, now.tables, compareColumns),
    ],
  );
}
