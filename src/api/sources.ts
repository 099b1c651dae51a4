// What a handler finds in `ctx.sources`, by the kind of source.

import type { ToolResult } from "./content.js";

export interface ListOptions {
  /** Lets the code use a list that was cut short. Without it, only the items that were read can be used, by their index. */
  partial?: boolean;
}

export interface QueryResult<Row = Record<string, unknown>> {
  rows: Row[];
  /** Whether rows were left out, because they passed `limits.response`. */
  truncated: boolean;
  /** How many rows the statement changed. */
  changes: number;
}

export interface Queryable {
  /** Runs one statement. Each `${value}` is a bound parameter. */
  query<Row = Record<string, unknown>>(strings: TemplateStringsArray, ...values: unknown[]): Promise<QueryResult<Row>>;
  /** Runs one statement, whose placeholders are `$1` or `?`. */
  query<Row = Record<string, unknown>>(
    text: string,
    params?: readonly unknown[],
    options?: ListOptions,
  ): Promise<QueryResult<Row>>;
}

/** A database. It is read-only, except inside `transaction`. */
export interface SqlSource extends Queryable {
  /** Commits when `work` returns. Rolls back if it throws, the call ends, or a question is asked. */
  transaction<T>(work: (tx: Queryable) => T | Promise<T>): Promise<T>;
}

export interface HttpSource {
  /** Sends a request under the source's base URL, with its credentials, retries and limits. */
  fetch(path: string | URL, init?: Pick<RequestInit, "method" | "headers" | "body" | "signal">): Promise<Response>;
}

export interface McpSource {
  callTool(name: string, input?: Record<string, unknown>): Promise<ToolResult>;
}
