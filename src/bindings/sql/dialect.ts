// What a kind of database must provide. Pooling, waiting and timeouts are in database.ts, and are the same for all.

import type { ColumnType, StatementTypes } from "../../manifest/infer/record.js";
import type { SchemaObject } from "../../schema/walk.js";
import type { Finding } from "../../util/diagnostic.js";
import type { Dict } from "../../util/json.js";
import type { Filled } from "./statement.js";

export interface Query extends Filled {
  write: boolean;
  maxRows: number;
  /** How many rows to pass over first. They are not kept. */
  skip?: number;
  /** Set if the first row that is kept has been read before, so that it counts towards no limit. */
  overlaps?: boolean;
  /** The longest that the result may be as JSON. */
  maxCharacters: number;
  /** A row that is far larger than this is not worth receiving, even to skip it. */
  maxBytes: number;
  /**
   * Set if the caller wrote the statement. The database must then refuse changes, file access, a second statement and
   * every way out of the read-only transaction. It always runs outside a transaction, and has no parameters.
   */
  isAdHoc?: boolean;
  /** Set if it is in a transaction only because a test's writes are undone. It must not learn of earlier statements. */
  standsAlone?: boolean;
  /**
   * PostgreSQL's settings, in place of those of earlier statements in the transaction. If it is absent, those stay. A
   * statement that has any is refused if its user could get past row-level security.
   */
  settings?: Dict<string>;
}

/** The bounds of a query of our own, all of whose rows are wanted. */
export const UNBOUNDED = {
  maxRows: Number.POSITIVE_INFINITY,
  maxCharacters: Number.POSITIVE_INFINITY,
  maxBytes: Number.POSITIVE_INFINITY,
};

export interface Column {
  name: string;
  type: string;
  nullable: boolean;
  comment?: string | null;
}

/** What a model needs to know of a table or a view to query it. */
export interface Table {
  /** With its schema, unless a query can leave that out. */
  name: string;
  /** The schema that `name` leaves out. */
  schema?: string | null;
  isView?: boolean;
  comment?: string | null;
  columns?: Column[] | null;
  primaryKey?: string[] | null;
  foreignKeys?: { columns: string[]; table: string; references: string[] }[] | null;
}

export interface TableColumnType extends ColumnType {
  comment?: string;
  /** Whether an insert that leaves it out gives it a value other than NULL, as for a key that counts up. */
  hasDefault?: boolean;
  /** Whether the database works it out, and refuses a value for it. */
  isGenerated?: boolean;
  /** A tool's input schema for a value of this column, other than NULL. */
  accepts?: SchemaObject;
  /** Whether the catalog says `not null`. The schema of a JSON column cannot show that. */
  isRequired?: boolean;
}

/** A table or a view, with the columns that `select *` gives. Only those of a base table can be known to hold no NULL. */
export interface TableTypes extends Omit<Table, "columns"> {
  columns: TableColumnType[];
}

/** Has the database describe a read-only statement that has no parameters. */
export type Prepare = (text: string) => Promise<StatementTypes>;

/** Runs a read-only statement, and gives all of its rows. */
export type Read = (text: string) => Promise<Dict[]>;

export interface Rows {
  rows: Dict[];
  /** The keys of each row, in the order of the query. */
  columns?: string[];
  truncated: boolean;
  changes?: number;
}

/** One caller's use of one connection. Each method must settle before the next is called. */
export interface Session {
  /**
   * Outside a transaction, the statement is one by itself. Without `write` it is read-only, even inside one, and its
   * failure then leaves that transaction usable. If a write fails and may still have taken effect, the error is an
   * `InDoubtError`.
   */
  run(query: Query): Promise<Rows>;
  /**
   * Has the database check and describe a statement, without running it. It is never called inside a transaction.
   * The columns hold for any values, and not only for these. If there are none, nothing is known of the rows: MySQL
   * describes none for a `call`, nor MariaDB for `returning`.
   */
  prepare(statement: Filled, write: boolean): Promise<StatementTypes>;
  /** Starts a transaction that may write. It is rolled back if the session ends before `commit`. */
  begin(): Promise<void>;
  /** If the database cannot roll back to a savepoint, the transaction must never commit. */
  savepoint(verb: SavepointVerb, name: string): Promise<void>;
  commit(): Promise<void>;
}

export type SavepointVerb = "savepoint" | "release savepoint" | "rollback to savepoint";

/** A connection, which serves one session after another. */
export interface Link extends Session {
  /** False once it has broken or been closed. */
  readonly isOpen: boolean;
  /** Rolls back, and removes whatever the session left behind. A link that cannot do so rejects, or closes itself. */
  reset(): Promise<void>;
  /** Also stops a statement that is running. It can be called twice, and never rejects. */
  close(): Promise<void>;
}

export interface Driver {
  /** A statement after which a session no longer knows the last id that it generated. */
  forgetId?: string;
  /** The character that quotes an identifier. */
  quote: string;
  /** A statement that can be prepared only if the database can be read. */
  probe: string;
  maxLinks: number;
  /** How many quick reads one caller runs at once, if more would only compete for this machine's cores. */
  maxQuickReads?: number;
  /** Whether no other link can read while a transaction that may write is open. */
  writesBlockReads?: boolean;
  /** How long an unused link stays open. The default is for good. */
  idleMilliseconds?: number;
  connect(signal: AbortSignal): Promise<Link>;
  /** The tables and views that the user can read, in order of their names. */
  describe(read: Read): Promise<Table[]>;
  /** The same tables and views, with the types of their columns. */
  tableTypes(read: Read, prepare: Prepare): Promise<TableTypes[]>;
  /** Throws if a caller's own statement could reach files or programs as this user, and says which grants to use. */
  checkAdHoc?(read: Read): Promise<void>;
  /** Frees what all of its links shared, once they have closed. */
  close?(): unknown;
}

export interface DriverOptions {
  /** The folder that the URL's paths start from. */
  root: string;
  /** The env file that was chosen, which queries must not be able to read. */
  dotenv?: string;
  /** The source's `files`: the files and folders that queries may read. */
  files?: string[];
}

export interface Dialect {
  scheme: RegExp;
  /** A URL to show to someone who wrote a wrong one. */
  example: string;
  /** Those of the source's keys, beyond `url` and `pool`, that it takes. */
  keys?: ("files" | "settings")[];
  /** Set if `limit` and `offset` cannot be NULL. */
  needsRowCounts?: boolean;
  load(): Promise<{ driver(url: string, options: DriverOptions): Driver }>;
  /** What is risky about a URL. It runs at start, so it must not load the driver. */
  warnings?(url: string): Promise<Finding[]>;
}
