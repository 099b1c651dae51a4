// The driver cuts text at a NUL, and replaces bytes that are not UTF-8 without a word. So text crosses it as JSON.

import type { Lexeme } from "../lexer.js";
import { outerTokens, quoted, unquoted } from "./tokens.js";

/** `|| ''` stops `json_quote` from passing JSON through. A stored U+FFFD is escaped, so a bare one means bad bytes. */
const encoded = (value: string) =>
  `iif(typeof(${value}) = 'text', replace(json_quote((${value}) || ''), char(65533), '\\ufffd'), ${value})`;

export function decodeText(json: string): string {
  if (json.includes("\ufffd"))
    throw new Error("a column holds text that is not UTF-8. Read that column with cast(… as blob).");
  return json.includes("\\") ? JSON.parse(json) : json.slice(1, -1);
}

/** A parameter's placeholder and value. */
export const textParameter = (placeholder: string, value: string): [string, string] =>
  value.includes("\0") ? [`(${placeholder} ->> '$')`, JSON.stringify(value)] : [placeholder, value];

const indexOf = (tokens: Lexeme[], words: RegExp) => tokens.findIndex(({ text }) => words.test(text));

function textOf(text: string, tokens: Lexeme[]): string {
  const last = tokens.at(-1);
  return last ? text.slice(tokens[0]?.index, last.index + last.text.length) : "";
}

/** Splits the tokens before a closing `order by` or `limit`. */
function splitAtEnding(tokens: Lexeme[]): [Lexeme[], Lexeme[]] {
  const index = indexOf(tokens, /^(order|limit)$/i);
  return index < 0 ? [tokens, []] : [tokens.slice(0, index), tokens.slice(index)];
}

/** Makes a query from the expressions of a row's values, and the table that they are taken from. */
type Select = (values: string[], from: string) => string;

function encodedQuery(text: string, tokens: Lexeme[], columns: string[], select: Select): string {
  const names = columns.map((_, index) => `c${index}`);
  const [body, ending] = splitAtEnding(tokens).map((part) => textOf(text, part));
  // A subquery's column takes its first arm's type, so a `real` would round another arm's integer. An arm of text
  // leaves it with no type.
  const isCompound = indexOf(tokens, /^(union|intersect|except)$/i) >= 0;
  const untyped = isCompound ? `union all select ${names.map(() => "''")} where 0` : "";
  // The empty arm names the columns. `offset` keeps SQLite from merging the queries, and so computing a column twice.
  const from = `(select ${names.map((name) => `null as ${name}`)} where 0
    union all select * from (${body} ${untyped} ${ending}) limit -1 offset 0)`;
  return select(names.map(encoded), from);
}

function withoutAlias(item: Lexeme[], column: string): Lexeme[] {
  const [before, last] = [item.at(-2)?.text, item.at(-1)?.text ?? ""];
  if (before === undefined || before === "." || unquoted(last) !== column) return item;
  return item.slice(0, /^as$/i.test(before) ? -2 : -1);
}

function encodedReturning(text: string, tokens: Lexeme[], columns: string[]): string {
  const [list, ending] = splitAtEnding(tokens);
  const items: Lexeme[][] = [[]];
  for (const token of list) token.text === "," ? items.push([]) : items.at(-1)?.push(token);
  const isStar = (item: Lexeme[]) => item[0]?.text === "*";
  const starWidth = 1 + (columns.length - items.length) / items.filter(isStar).length;
  const pending = [...columns];
  const values = items.flatMap((item) =>
    isStar(item) ? pending.splice(0, starWidth).map(quoted) : textOf(text, withoutAlias(item, pending.shift() ?? "")),
  );
  return `${text.slice(0, list[0]?.index)} ${values.map(encoded)} ${textOf(text, ending)}`;
}

/** The same statement, with each text in its rows as JSON. A pragma or an `explain` has no such form. */
export function withEncodedText(text: string, columns: string[], select: Select): string | undefined {
  const tokens = outerTokens(text);
  if (/^(pragma|explain)$/i.test(tokens[0]?.text ?? "")) return undefined;
  const returning = indexOf(tokens, /^returning$/i);
  if (returning >= 0) return encodedReturning(text, tokens.slice(returning + 1), columns);
  return /^(select|with|values)$/i.test(tokens[0]?.text ?? "")
    ? encodedQuery(text, tokens, columns, select)
    : undefined;
}
