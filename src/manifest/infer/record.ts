// What the databases said of a project's statements and tables. It is committed, so that nothing else needs them.

import type { SchemaObject } from "../../schema/walk.js";
import type { Dict } from "../../util/json.js";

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

export interface SourceTypes {
  /** By the name of the entry, and of the step, that runs each. */
  statements: Dict<StatementTypes & { digest: string }>;
  /** The columns of each table and view. */
  tables: Dict<ColumnType[]>;
}

export const RECORD_FILE = "manifest/types.gen.json";
