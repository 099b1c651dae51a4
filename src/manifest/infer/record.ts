// What the databases said of a project's statements and tables. It is committed, so that nothing else needs them.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SchemaObject } from "../../schema/walk.js";
import { type Diagnostic, diagnostic } from "../../util/diagnostic.js";
import { messageOf, UserError } from "../../util/errors.js";
import { type Dict, isObject, own, toList } from "../../util/json.js";
import { readText } from "../../util/text.js";
import type { Action, Entry } from "../types.js";

export interface ColumnType {
  name: string;
  /** The database's own name for the type. */
  type?: string;
  /** Every value that toolsheet gives for this column fits it. */
  schema: SchemaObject;
  /** Set for an exact number, which is given as text when a number would lose digits. */
  isDecimal?: boolean;
  /** The stored column that it repeats, where the database says so. */
  origin?: { table: string; column: string };
}

export interface ParameterType {
  type?: string;
  /** Every value that the database might take here fits it. */
  schema?: SchemaObject;
}

export interface StatementTypes {
  /** Absent if the database cannot say without running the statement. */
  columns?: ColumnType[];
  parameters: ParameterType[];
}

export interface TypeRecord {
  format: 1;
  sources: Dict<SourceTypes>;
}

/** `digest` tells whether the statement is still the one that was described. */
export type RecordedStatement = StatementTypes & { digest: string };

export interface SourceTypes {
  /** By the `recordKey` of the action that runs each. */
  statements: Dict<RecordedStatement>;
  /** The columns of each table and view. */
  tables: Dict<ColumnType[]>;
}

export const RECORD_FILE = "manifest/types.gen.json";

/** Names an action, as in "tool get_order" or "tool get_order steps.lines". */
export function recordKey({ kind, name, action: main, complete, list }: Entry, action: Action): string {
  const within = (key: string, actions: Dict<Action> = {}) =>
    Object.keys(actions).flatMap((member) => (actions[member] === action ? [`${key}.${member}`] : []));
  const part = action === list ? ["list"] : [...within("steps", main.steps), ...within("complete", complete)];
  return [kind, name, ...part].join(" ");
}

/** What the record has for an action. It may be of an earlier version of the statement. */
export const recordedFor = (record: TypeRecord | undefined, entry: Entry, action: Action) =>
  own(own(record?.sources, action.traits.source ?? "")?.statements, recordKey(entry, action));

/** The record cannot be used. */
export class RecordError extends UserError {
  readonly diagnostic: Diagnostic;

  constructor(
    fault: string,
    line = 1,
    /** Set if a later toolsheet wrote it, so that it must not be written over. */
    readonly isNewer = false,
  ) {
    const message = `${RECORD_FILE} ${fault}`;
    const hint = isNewer ? "Upgrade toolsheet." : "Run `toolsheet codegen --live` to write it again.";
    super(`${message}. ${hint}`);
    this.diagnostic = diagnostic({ file: RECORD_FILE, line, column: 1 }, { code: "bad-record", message, hint });
  }
}

type Test = (value: unknown) => boolean;
const isText: Test = (value) => typeof value === "string";
const optional = (test: Test) => (value: unknown) => value === undefined || test(value);
const listOf = (test: Test) => (value: unknown) => Array.isArray(value) && value.every(test);
const mapOf = (test: Test) => (value: unknown) => isObject(value) && Object.values(value).every(test);
const having = (tests: Dict<Test>) => (value: unknown) =>
  isObject(value) && Object.entries(tests).every(([key, test]) => test(value[key]));

const isType: Test = (type) => /^(null|boolean|integer|number|string|array|object)$/.test(String(type));
const isSchema: Test = (value) => typeof value === "boolean" || isSchemaObject(value);
const isSchemaObject: Test = having({
  type: (types) => toList(types).every(isType),
  enum: optional(Array.isArray),
  pattern: optional(isText),
  items: optional(isSchema),
  anyOf: optional(listOf(isSchema)),
  properties: optional(mapOf(isSchema)),
});
const areColumns = listOf(
  having({ name: isText, schema: isSchemaObject, origin: optional(having({ table: isText, column: isText })) }),
);
const isStatement = having({
  digest: isText,
  columns: optional(areColumns),
  parameters: listOf(having({ schema: optional(isSchemaObject) })),
});
const isRecord = having({
  format: (format) => format === 1,
  sources: mapOf(having({ statements: mapOf(isStatement), tables: mapOf(areColumns) })),
});

export const hasRecord = (root: string) => existsSync(join(root, RECORD_FILE));

/** The project's record, if it has one. Throws a `RecordError` for one that cannot be used. */
export function readRecord(root: string): TypeRecord | undefined {
  if (!hasRecord(root)) return undefined;
  let [text, record]: [string, unknown] = ["", undefined];
  try {
    text = readText(join(root, RECORD_FILE));
    record = JSON.parse(text);
  } catch (error) {
    const marker = text.split("\n").findIndex((line) => /^(<{7}|={7}|>{7})/.test(line));
    if (marker >= 0) throw new RecordError("has a merge conflict", marker + 1);
    throw new RecordError(error instanceof SyntaxError ? "is not JSON" : `cannot be read: ${messageOf(error)}`);
  }
  if (isObject(record) && typeof record.format === "number" && record.format > 1)
    throw new RecordError(`has format ${record.format}, and this toolsheet reads format 1`, 1, true);
  if (!isRecord(record)) throw new RecordError("is damaged");
  return record as TypeRecord;
}
