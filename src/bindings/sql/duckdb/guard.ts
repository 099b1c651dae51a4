// Refuses what DuckDB's settings let through. Whatever a query may read it may also overwrite, even in a read-only
// transaction, and a statement's type does not tell: `with x as (copy … to …) select 1` is a SELECT.

import type { DuckDBConnection } from "@duckdb/node-api";
import { worded } from "../../../util/errors.js";
import { forAuthor, say } from "../../../util/words.js";
import { NEEDS_WRITE } from "../errors.js";
import { hasSecondStatement } from "../statement.js";
import { CSV_FUNCTION } from "./csv/reader.js";

const READS = /^(\(|select|from|with|values|table|describe|desc|show|summarize|(un)?pivot|pivot_(wider|longer)|call)$/;
const REPORTING_PRAGMAS = /^(table_info|show|show_tables(_expanded)?|database_size|version)$/;
const CHANGES_ROWS = /^(insert|update|delete|merge|truncate)$/;
export const CHANGES_SCHEMA = /^(create|alter|drop|comment|analyze|vacuum)$/;
/** The table functions that only read. Of the others, some run SQL that is given as text, which would go unchecked. */
const ONLY_READS =
  /^((read|parquet|duckdb|pragma|pg|icu)_\w+|range|generate_series|unnest|repeat(_row)?|glob|json_(each|tree)|sniff_csv|summary|query_table)$/;

/** What a statement changes, as far as its words tell. `rows` means only those that DuckDB counts for it. */
export type Changes = "nothing" | "rows" | "more";

export class Guard {
  /** A manifest's statements come again and again. */
  readonly #known = new Map<string, Changes>();
  #refused?: Set<string>;

  /** Throws unless the text is one statement that stays inside the database, and writes only if it may. */
  async check(connection: DuckDBConnection, text: string, write: boolean): Promise<Changes> {
    const changes = this.#known.get(text) ?? (await this.#judge(connection, text));
    if (this.#known.size >= 500) this.#known.clear();
    if (text.length < 10_000) this.#known.set(text, changes);
    if (!write && changes !== "nothing")
      throw worded(Error, say`${NEEDS_WRITE}${forAuthor(", and without that it is read-only")}`);
    return changes;
  }

  async #judge(connection: DuckDBConnection, text: string): Promise<Changes> {
    const words = await wordsOf(connection, text);
    if (hasSecondStatement(words)) throw new Error("there is more than one statement. Send one at a time.");
    this.#refused ??= await refusedFunctions(connection);
    for (const [index, word] of words.entries()) {
      if (word === "copy" && words.includes("to", index))
        throw new Error('COPY is not allowed, since no file may be written. If this is a name, write "copy".');
      // An escape could spell any name.
      const isEscaped = /^u&"/.test(words.slice(index, index + 3).join(""));
      const isCall = words[index + 1] === "(";
      if (isEscaped || (isCall && (/^(e?'|\$\w*\$)/.test(word) || this.#refused.has(word.replaceAll('"', "")))))
        throw new Error(`${word} is not allowed here. A query may call only the functions that read.`);
    }

    const [first = "", second = ""] = withoutExplain(words);
    const writesInside = words.some(
      (word, index) =>
        (/^"?(next|set)val"?$/.test(word) && words[index + 1] === "(") ||
        // A statement inside another follows a parenthesis, and goes on with a name or a keyword.
        (CHANGES_ROWS.test(word) && /^[()]$/.test(words[index - 1] ?? "") && startsChange(word, words[index + 1])),
    );
    if (CHANGES_ROWS.test(first)) return writesInside || first !== words[0] ? "more" : "rows";
    if (CHANGES_SCHEMA.test(first)) return "more";
    if (READS.test(first) || (first === "pragma" && REPORTING_PRAGMAS.test(second)))
      return writesInside ? "more" : "nothing";
    // A mistake in the first word is better explained by the parser.
    if (first !== "import" && first !== "pragma") await connection.extractStatements(text);
    throw new Error(
      `${first.toUpperCase()} is not allowed. A statement cannot change settings, control the transaction, load extensions, or attach or write files.`,
    );
  }
}

/** Tells `(update t set …` from a column, as in `max(update)`. */
const startsChange = (word: string, next = "") =>
  word === "insert" ? /^(into|or)$/.test(next) : /^[^-+*/%=<>!|,().:;[]/.test(next);

function withoutExplain(words: string[]): string[] {
  if (words[0] !== "explain") return words;
  const rest = words.slice(/^analy[sz]e$/.test(words[1] ?? "") ? 2 : 1);
  const hasOptions = rest[0] === "(" && !READS.test(rest[1] ?? "");
  return hasOptions ? rest.slice(rest.indexOf(")") + 1) : rest;
}

/** DuckDB's own tokens, so that no comment or quote can be read in two ways. */
export async function wordsOf(connection: DuckDBConnection, text: string): Promise<string[]> {
  if (text.includes("\0")) throw new Error("the statement holds a NUL character");
  const tokens = "select word from sql_tokenize($1) where token_type not in ('COMMENT', 'END_OF_INPUT') and word <> ''";
  const words = (await connection.runAndReadAll(tokens, [text])).getRows().map(([word]) => String(word).toLowerCase());
  if (words.every((word) => word === ";")) throw new Error("the statement is empty");
  // The parser takes these for spaces, and the tokenizer for letters, so they could hide a keyword.
  if (words.some((word) => !/^(e?'|")/.test(word) && /(?! )[\p{Z}\p{Cf}]/u.test(word)))
    throw new Error("the statement holds a no-break or invisible space outside quotes. Use a plain space.");
  return words;
}

async function refusedFunctions(connection: DuckDBConnection): Promise<Set<string>> {
  const reader = await connection.runAndReadAll(
    "select distinct function_name from duckdb_functions() where function_type = 'table'",
  );
  const names = reader.getRows().map(([name]) => String(name));
  return new Set([...names.filter((name) => !ONLY_READS.test(name)), "json_serialize_plan", CSV_FUNCTION]);
}
