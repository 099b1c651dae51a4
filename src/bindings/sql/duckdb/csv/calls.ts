// Points a statement's calls of `read_csv` at the macro that stands in for DuckDB's guessing reader.

import { type DuckDBConnection, quotedString } from "@duckdb/node-api";
import { escapeGlob } from "../access.js";
import { isLiteral } from "./files.js";
import { OPTION_NAMES } from "./options.js";

interface Token {
  /** In lower case, and a name without its quotes. */
  word: string;
  text: string;
  /** In bytes. */
  start: number;
  replacement?: string;
}

const ALIASES: Record<string, string> = { sep: "delim", delimiter: "delim", column_names: "names" };

async function tokensOf(connection: DuckDBConnection, text: string): Promise<Token[]> {
  const query = "select word, start from sql_tokenize($1) where token_type <> 'COMMENT' and word <> ''";
  return (await connection.runAndReadAll(query, [text])).getRows().map(([word, start]) => ({
    word: String(word)
      .toLowerCase()
      .replace(/^"(\w+)"$/, "$1"),
    text: String(word),
    start: Number(start),
  }));
}

/** The calls of `read_csv`, each with the name, the sign and the first token of the value of its options. */
function callsIn(tokens: Token[]): { name: Token; options: Token[][] }[] {
  const calls: ReturnType<typeof callsIn> = [];
  const open: (Token[][] | undefined)[] = [];
  for (const [index, { word }] of tokens.entries()) {
    const name = tokens[index - 1];
    if (word === "(" && name && /^read_csv(_auto)?$/.test(name.word) && tokens[index - 2]?.word !== ".") {
      const options: Token[][] = [];
      calls.push({ name, options });
      open.push(options);
    } else if (/^[([{]$/.test(word)) open.push(undefined);
    else if (/^[)\]}]$/.test(word)) open.pop();
    else if (word === "," && /^(=|:=|=>)$/.test(tokens[index + 2]?.word ?? ""))
      open.at(-1)?.push(tokens.slice(index + 1, index + 4));
  }
  return calls;
}

function redirect(name: Token, options: Token[][]): void {
  const isOwn = options.some(([key, , value]) => key?.word === "auto_detect" && value?.word === "false");
  name.replacement = isOwn ? "read_csv" : "read_csv_auto";
  if (isOwn) return;
  for (const [key, sign] of options as [Token, Token][]) {
    const option = Object.hasOwn(ALIASES, key.word) ? ALIASES[key.word] : key.word;
    if (!option || ![...OPTION_NAMES, "auto_detect"].includes(option)) {
      throw new Error(
        `read_csv takes ${key.word} only with auto_detect = false and columns. Without them, it takes ${OPTION_NAMES.join(", ")}.`,
      );
    }
    // A macro takes `a = 1` for a comparison.
    [key.replacement, sign.replacement] = [`"${option}"`, ":= "];
  }
}

/** It changes only names, signs and paths, so what the guard found of the text still holds. */
export async function redirected(connection: DuckDBConnection, text: string): Promise<string> {
  if (!/read_csv|\[/i.test(text)) return text;
  const tokens = await tokensOf(connection, text);
  for (const { name, options } of callsIn(tokens)) redirect(name, options);
  // DuckDB's other readers would take `report[1].parquet` for a pattern, and read `report1.parquet`.
  for (const [index, token] of tokens.entries()) {
    if (!/^'.*\.(parquet|json|jsonl|ndjson)'$/.test(token.word)) continue;
    const before = `${tokens[index - 2]?.word} ${tokens[index - 1]?.word}`;
    const path = token.text.slice(1, -1).replaceAll("''", "'");
    if (/(?<!distinct) (from|join)$|^read_\w+ \($/.test(before) && (await isLiteral(connection, path)))
      token.replacement = quotedString(escapeGlob(path));
  }
  const bytes = Buffer.from(text);
  let [result, end] = ["", 0];
  for (const token of tokens.filter(({ replacement }) => replacement !== undefined)) {
    result += bytes.toString("utf8", end, token.start) + token.replacement;
    end = token.start + Buffer.byteLength(token.text);
  }
  return result + bytes.toString("utf8", end);
}
