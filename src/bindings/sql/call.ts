// Runs a call of the `sql` binding.

import { NotFoundError, ToolError } from "../../api/errors.js";
import { type BindContext, type Handler, scopeOf } from "../../app/binding.js";
import { sourceChecker, startOf } from "../../app/cursor/start.js";
import { Fault } from "../../app/fault.js";
import { selector } from "../../app/stages/select.js";
import { readingsIn, refuseUnflagged, type Start } from "../../app/value/facts.js";
import { data } from "../../app/value/value.js";
import { maskedEntryOf } from "../../app/value/withhold.js";
import { fillText, lookUp, nameOf, parseTemplate, type Scope } from "../../manifest/template.js";
import { wordsOf } from "../../util/errors.js";
import { forAuthor, mapWords, say, serverFault, setBy } from "../../util/words.js";
import type { Database } from "./database.js";
import type { Query, Rows } from "./dialect.js";
import { fillIdentifiers, isIdentifier } from "./identifiers.js";
import { itemsOfIn, listMessage } from "./in-list.js";
import { instantsAmong } from "./instants.js";
import { orderedRows, rowsBody, sqlRequest, transactionOf } from "./request.js";
import { resumed, windowAt } from "./resume.js";
import { DEFAULT_ROWS, type SqlSpec } from "./spec.js";
import { parseStatement } from "./statement.js";
import type { Runner } from "./transaction.js";

export async function sqlHandler(spec: SqlSpec, bound: BindContext<Database>): Promise<Handler> {
  const { entry, action, limits, door, isStep } = bound;
  const { source, identifiers = [], write = false, one, partial } = spec;
  const statement = parseStatement(parseTemplate(spec.query ?? ""));
  const items = itemsOfIn(statement.tokens).filter((reference) => !isIdentifier(reference, identifiers));
  const parameters = statement.references.filter((reference) => !isIdentifier(reference, identifiers));
  const instants = instantsAmong(parameters, entry.input);
  const adHoc = spec.adHoc === undefined ? undefined : parseTemplate(spec.adHoc);
  const maxRows = one ? 2 : (spec.maxRows ?? DEFAULT_ROWS);
  // With an added argument, even a row that is too long for a result can be given, in parts or with fewer fields.
  const sizeLimit = bound.isShown && !entry.isShownWhole && !entry.added ? "result" : "response";
  const [maxCharacters, maxBytes] = [limits[sizeLimit], limits.response];
  const isReturning = statement.tokens.some(({ text }) => text.toLowerCase() === "returning");
  /** Whether the rows of a write are checked before it is kept. */
  const isUndoable = write && (one || (isReturning && !partial && (isStep || action.select !== undefined)));
  const select = isUndoable && !one ? await selector(action, bound.secrets) : undefined;

  const checker = sourceChecker(action);

  function onlyRow(result: Rows, scope: Scope): unknown {
    const { rows, truncated, changes = 0 } = result;
    const count = rows.length > 0 ? rows.length + Number(truncated) : changes;
    if (count === 1) return orderedRows(result)[0] ?? { changes };
    const found = `The statement matched ${count === 0 ? "no row" : "more than one row"}${write ? ", so it changed nothing" : ""}.`;
    const message = typeof one === "string" ? fillText(parseTemplate(one), scope) : undefined;
    throw new NotFoundError(message && count > 0 ? `${message} ${found}` : (message ?? found));
  }

  function bodyOf(read: Rows, scope: Scope, start?: Start): unknown {
    const { result, span } = start ? resumed(read, start, checker) : { result: read, span: undefined };
    if (result.truncated && result.rows.length === 0 && (one || !write))
      throw new Fault(
        say`The ${start?.drop ? "next" : "first"} row alone is over the limit of ${maxCharacters}${setBy(`limits.${sizeLimit}`)}. Select fewer columns, or a part of the long value.`,
      );
    if (one) return onlyRow(result, scope);
    return rowsBody(result, result.rows.length >= maxRows ? "sql.maxRows" : `limits.${sizeLimit}`, partial, span);
  }

  /** A write whose cut rows would fail the call is better undone. A later step may want any of them. */
  function checkWrite(result: Rows, scope: Scope): void {
    const body = bodyOf(result, scope);
    if (!select || !result.truncated) return;
    try {
      const selected = select(data(body), scope.input).body;
      refuseUnflagged(isStep ? readingsIn(selected).lists : selected);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      throw new Fault(mapWords(wordsOf(error), (text) => text.replace(/\. Ask for less/, ", so it changed nothing$&")));
    }
  }

  return async (input, context, call) => {
    const { signal } = context;
    const caller = call.requester.caller?.id;
    const scope = scopeOf(input, context, call);
    const list = items.find((reference) => Array.isArray(lookUp(reference, scope)));
    if (list?.path[0] === "input")
      throw new Fault(forAuthor(listMessage(list.text), `${nameOf(list)}: got a list; expected one value.`));
    if (list) throw new Fault(serverFault("The query cannot take a list there.", listMessage(list.text)));
    const [database, transaction] = [await door.open<Database>(source), transactionOf(call, source)];
    const { pieces, values } = adHoc
      ? { pieces: [fillText(adHoc, scope)], values: [] }
      : fillIdentifiers(statement, identifiers, database?.quote ?? '"', (reference) => lookUp(reference, scope));
    const start = one || write ? undefined : startOf(call);
    const settings = database?.settingsFor(scope, spec.settings);
    const query: Query = { pieces, values, maxRows, maxCharacters, maxBytes, instants, write, settings };
    if (start) Object.assign(query, windowAt(start));
    const masked = adHoc && maskedEntryOf(call);
    if (masked)
      throw new Fault(
        serverFault(
          "A caller's own statement cannot run here, because it could get past a mask.",
          `"${entry.name}" runs a caller's own statement, which could get past the mask of "${masked.name}" with an alias. Call it from an entry with no mask.`,
        ),
      );
    const check = isUndoable ? (rows: Rows) => checkWrite(rows, scope) : undefined;

    async function run(runner: Runner, bound: Query, vet?: (rows: Rows) => void): Promise<Rows> {
      if (adHoc && database) {
        if (transaction) throw new ToolError("A caller's own statement cannot run inside a transaction that writes.");
        if (bound.pieces[0]?.includes("\0")) throw new ToolError("A statement cannot hold a NUL character.");
        return database.runAdHoc(bound, signal, caller);
      }
      if (!vet) return runner.run(bound, signal);
      return runner.transact(signal, async (inner) => {
        const rows = await inner.send(bound, signal);
        vet(rows);
        return rows;
      });
    }
    return data(
      bodyOf(
        await door.send(call, sqlRequest({ source, database, caller, query, transaction, check, run })),
        scope,
        start,
      ),
    );
  };
}
