// A statement, for the door: see `app/effects/door.ts`.

import type { Call } from "../../app/call.js";
import type { Door, SourceRequest } from "../../app/effects/door.js";
import { transactionsOf } from "../../app/effects/frame.js";
import type { OpenTransaction, Transactions } from "../../app/effects/transaction.js";
import { plainJson } from "../../app/results/encode.js";
import { flagged, type Span } from "../../app/value/facts.js";
import type { Reply } from "../../manifest/tests.js";
import { digest } from "../../util/cache.js";
import { type Dict, objectOf, own } from "../../util/json.js";
import { exactNumber } from "../../util/numbers.js";
import { plural } from "../../util/text.js";
import { say, setBy } from "../../util/words.js";
import type { Database } from "./database.js";
import type { Query, Rows } from "./dialect.js";
import { cannedFailure, queryError } from "./errors.js";
import { withParameters } from "./parameters.js";
import { joinPieces } from "./statement.js";
import type { Runner, Transaction } from "./transaction.js";

export type SqlTransaction = OpenTransaction<Transaction>;

export const transactionOf = (call: Call, source: string) =>
  own(transactionsOf(call), source) as SqlTransaction | undefined;

interface Statement {
  source: string;
  /** Absent if a test answers for the source. */
  database?: Database;
  /** The id of the caller, if they have signed in. */
  caller?: string;
  query: Query;
  transaction?: SqlTransaction;
  what?: string;
  /** Throws for rows whose write must be undone. */
  check?(rows: Rows): unknown;
  run(runner: Runner, query: Query, check?: (rows: Rows) => void): Promise<Rows>;
}

function cannedRows(
  { rows = [], truncated = false, changes = rows.length, error }: Reply,
  { maxRows, write, skip = 0, overlaps = false }: Query,
): Rows {
  if (error !== undefined) throw queryError(error);
  const end = skip + Number(overlaps) + maxRows;
  return { rows: rows.slice(skip, end), truncated: truncated || rows.length > end, ...(write && { changes }) };
}

function cannedFormOf({ rows, truncated, changes = rows.length }: Rows): Reply {
  return { rows, truncated: truncated || undefined, changes: changes === rows.length ? undefined : changes };
}

const withBigints = (map: (value: bigint) => unknown) => (_: string, value: unknown) =>
  typeof value === "bigint" ? map(value) : value;

export function sqlRequest({
  source,
  database,
  caller,
  query,
  transaction,
  what,
  check,
  run,
}: Statement): SourceRequest<Rows> {
  const { pieces, values, write } = query;
  /** A recording wants these rows, even if their check has undone them. */
  let checked: Rows | undefined;
  const noteAndCheck =
    check &&
    ((rows: Rows) => {
      checked = rows;
      check(rows);
    });
  return {
    source,
    what: what ?? `a ${write ? "write to" : "query of"} "${source}"`,
    writes: write,
    transaction: transaction as OpenTransaction | undefined,
    identity: () => [
      `${write ? "" : transaction ? "read within " : "read "}${digest(`${source} ${pieces.join("?")}`)}`,
      JSON.stringify(
        values,
        withBigints((value) => `${value}n`),
      ),
    ],
    send: async () =>
      run((await transaction?.session()) ?? (database as Database).usedBy(caller), withParameters(query), noteAndCheck),
    canned: {
      sent: () => ({
        sql: joinPieces(pieces, (position) => `$${position}`).trim(),
        params: JSON.parse(
          plainJson(values.map((value) => (typeof value === "bigint" ? exactNumber(`${value}`) : value))),
        ),
      }),
      read(reply) {
        const rows = cannedRows(reply, query);
        check?.(rows);
        return rows;
      },
      // A canned reply is the whole query, so the rows that were passed over need places in it.
      write: (read) =>
        cannedFormOf({ ...read, rows: [...Array.from({ length: query.skip ?? 0 }, () => ({})), ...read.rows] }),
      writeFailure: (error) => (checked ? cannedFormOf(checked) : cannedFailure(error)),
      // A test's statements are rolled back, unless its author wants them kept.
      isHarmless: () => true,
    },
  };
}

/** The rows, each with its columns in the order of the query. */
export function orderedRows({ rows, columns = [] }: Rows): Dict[] {
  if (!columns.some((name) => /^\d+$/.test(name))) return rows;
  return rows.map((row) => objectOf(columns.map((name) => [name, row[name]])));
}

/** `{ rows, truncated, changes }`, with its facts. `limit` names the setting at which reading stops. */
export function rowsBody(result: Rows, limit: string, isAccepted?: boolean, span?: Span): Dict {
  const { rows, truncated, changes } = result;
  const cut = truncated
    ? say`The query gives more than the ${plural(rows.length, "row")} that can be read${setBy(limit)}`
    : undefined;
  return {
    ...flagged("rows", orderedRows(result), { cut, isAccepted, span }),
    ...(changes !== undefined && { changes }),
  };
}

/** Runs `work` in a transaction, or in a savepoint if one is open. */
export function transact<T>(
  door: Door,
  call: Call,
  source: string,
  signal: AbortSignal,
  work: (transactions: Transactions, opened: SqlTransaction) => Promise<T>,
): Promise<T> {
  return door.transact<Transaction, T>(
    call,
    source,
    async (outer, hold) =>
      (outer ?? (await door.open<Database>(source))?.usedBy(call.requester.caller?.id))?.transact(signal, hold),
    work,
  );
}
