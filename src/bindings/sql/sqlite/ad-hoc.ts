import { ONLY_QUERIES } from "../errors.js";
import { SQLITE, wordsOf } from "../lexer.js";
import { hasSecondStatement } from "../statement.js";

/**
 * A read-only connection refuses changes, but not `attach`, `vacuum into` or a pragma, and the driver would skip a second
 * statement without a word. The driver has no hook for SQLite's authorizer, so those are told by SQLite's own lexical rules.
 */
export function refuseAllButQueries(text: string): void {
  const words = [...wordsOf(text, SQLITE)];
  const isQuery = /^(explain (query plan )?)?(select|with|values)( |$)/.test(words.slice(0, 4).join(" "));
  if (!isQuery || hasSecondStatement(words)) throw new Error(ONLY_QUERIES);
}
