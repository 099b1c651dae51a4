// `ctx.sources.name.query` and `transaction`.

import type { Queryable, QueryResult } from "../../api/sources.js";
import type { SourceUse } from "../../app/binding.js";
import { inTransaction, knownTransactions, roundOf } from "../../app/effects/frame.js";
import { data } from "../../app/value/value.js";
import { messageOf, UpstreamError, wordsOf } from "../../util/errors.js";
import { own, valueAt } from "../../util/json.js";
import { clip } from "../../util/text.js";
import { forAuthor, joined } from "../../util/words.js";
import type { Database } from "./database.js";
import { statementOf } from "./handler-statement.js";
import { rowsBody, type SqlTransaction, sqlRequest, transact, transactionOf } from "./request.js";
import type { Transaction } from "./transaction.js";

/** `bound` is the transaction whose `tx.query` this is. */
export async function query(use: SourceUse<Database>, args: unknown[], bound?: SqlTransaction): Promise<QueryResult> {
  const { call, name } = use;
  const current = bound
    ? (own(knownTransactions(call), name) as SqlTransaction | undefined)
    : transactionOf(call, name);
  // Inside a savepoint, a statement of the transaction around it could not get a turn.
  const transaction = bound && !current?.isWithin(bound) ? bound : current;
  // Only the handler that opened a transaction may write in it.
  if (transaction?.owner === call) return transaction.track(runStatement(use, args, transaction, true));
  return runStatement(use, args, transaction, false).catch((error) => {
    if (!(error instanceof UpstreamError && /readonly database|read[- ]only/i.test(messageOf(error)))) throw error;
    const fix = forAuthor(`A handler can write only inside sources.${name}.transaction(…).`);
    throw new UpstreamError(joined([wordsOf(error), fix], "\n"), error);
  });
}

async function runStatement(
  use: SourceUse<Database>,
  [first, ...rest]: unknown[],
  transaction: SqlTransaction | undefined,
  write: boolean,
): Promise<QueryResult> {
  const { name: source, call, door, signal, limits } = use;
  const bounds = { maxRows: Number.POSITIVE_INFINITY, maxCharacters: limits.response, maxBytes: limits.response };
  const database = await door.open<Database>(source);
  // The claims come from the call, since a handler can change those in its context.
  const settings = database?.settingsFor({ input: {}, env: use.context.env, user: call.requester.caller?.claims });
  const statement = statementOf(first, rest, use.take);
  const request = sqlRequest({
    source,
    database,
    caller: call.requester.caller?.id,
    query: { ...statement, ...bounds, write, settings },
    transaction,
    what: `the query "${clip(statement.pieces.join("?").trim(), 80)}"`,
    // In its own transaction, a handler chooses which statements get a savepoint.
    run: (runner, bound) => (write ? (runner as Transaction).send(bound, signal) : runner.run(bound, signal)),
  });
  // Each statement of a transaction counts as a write: a procedure, a trigger or DDL changes things and counts no rows.
  const result = await door.send(call, request);
  const partial = typeof first === "string" && valueAt(rest[1], ["partial"]) === true;
  return use.lend(
    data(rowsBody({ ...result, changes: result.changes ?? 0 }, "limits.response", partial)),
  ) as QueryResult;
}

export async function transaction<T>(use: SourceUse<Database>, work: (tx: Queryable) => T | Promise<T>): Promise<T> {
  const { name, call, door, signal } = use;
  if (typeof work !== "function") throw new TypeError("transaction takes a function, as in async (tx) => { … }.");
  door.admit(call, { writes: true, what: `a transaction in "${name}"` });
  const outer = transactionOf(call, name);
  const running = transact(door, call, name, signal, (transactions, opened) => {
    const tx = { query: (...args: unknown[]) => query(use, args, opened) } as Queryable;
    return inTransaction(call, transactions, () => work(tx));
  });
  return roundOf(call).track(outer?.owner === call ? outer.track(running) : running);
}
