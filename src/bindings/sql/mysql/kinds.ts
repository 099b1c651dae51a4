// Sorts statements by their first words. A read-only session still lets many through, such as `set`, `kill` and `flush`,
// and many more commit the transaction that they are in. So each list names what is allowed.

import { giveWords, worded } from "../../../util/errors.js";
import { forAuthor, read, say } from "../../../util/words.js";
import { NEEDS_WRITE, ONLY_QUERIES } from "../errors.js";

const SELECTS = /^(\(|select|with|values|table) /;
const INSPECTS = /^(show|explain|describe|desc) /;
const CHANGES_ROWS = /^(insert|replace|update|delete) /;
/** The others that never commit. */
const STAYS_IN_TRANSACTION = /^(do |set @ (?!@)|(create|drop) temporary table )/;

export class NeedsWriteError extends Error {
  constructor() {
    const words = say`${forAuthor("the session is read-only, and ")}${NEEDS_WRITE}`;
    super(read(words, "author"));
    giveWords(this, words);
  }
}

const opens = (words: string[], ...kinds: RegExp[]) =>
  kinds.some((kind) => kind.test(`${words.slice(0, 3).join(" ")} `));

export const isSelect = (words: string[]) => opens(words, SELECTS);
export const changesRows = (words: string[]) => opens(words, CHANGES_ROWS);
/** Whether a reset surely undoes what it did to the session. That leaves the database and the role as they are. */
export const isPlain = (words: string[]) => opens(words, SELECTS, INSPECTS, CHANGES_ROWS);

export function checkRead(words: string[], inTransaction: boolean): void {
  if (opens(words, SELECTS, INSPECTS) || (!inTransaction && opens(words, /^(call|set role) /))) return;
  throw new NeedsWriteError();
}

export function checkAdHocRead(words: string[]): void {
  if (!opens(words, SELECTS, INSPECTS)) throw new Error(ONLY_QUERIES);
  // Without the right to read files, the function would give NULL and no reason.
  if (words.some((word, index) => /^[`"]?load_file[`"]?$/.test(word) && words[index + 1] === "("))
    throw new Error("a query cannot read files");
}

export function checkInTransaction(words: string[]): void {
  const setsAutocommit = words[0] === "set" && words.some((word) => word.includes("autocommit"));
  if (!setsAutocommit && (isPlain(words) || opens(words, STAYS_IN_TRANSACTION, /^call /))) return;
  throw worded(
    Error,
    say`"${words[0] ?? ""}" could make MySQL commit at once, so it cannot run in a transaction${forAuthor(", with `one`, or in a test that rolls back")}`,
  );
}
