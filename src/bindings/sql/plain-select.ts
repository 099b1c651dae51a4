// The one kind of statement whose columns are as nullable as their table's. Anything else can make a NULL out of a
// `not null` column: an outer join, a rollup, a union, or an aggregate over no rows.

import { type Syntax, tokenize } from "./lexer.js";

export interface PlainSelect {
  /** The parts of the table's name, as written, with their quotes. The caller must know it to be a base table. */
  table: string[];
  /** For each item of the select list: "*", or its column's name as written, or undefined for an expression. */
  items: (string | undefined)[];
}

/** Stands for a pair of brackets with all that is in it. */
const GROUP = "()";
const NAME = /^([a-z_\u0080-\uffff][\w$\u0080-\uffff]*|["`[].+)$/is;
const CLAUSE = /^(where|order|limit|offset|fetch|for)$/;
const COMBINES = /^(group|having|union|intersect|except|minus|join|into|procedure|pivot|unpivot|from|select)$/;
/** Words that can follow a name in a select list, or stand alone there, and are no name themselves. */
const KEYWORD = /^(null|true|false|not|isnull|notnull|distinct|all|as)$/i;

/** The tokens outside all brackets. It gives nothing if the brackets do not pair up. */
function outerTokens(sql: string, syntax: Syntax): string[] {
  const tokens: string[] = [];
  let [depth, end] = [0, -1];
  for (const { text, index, isComment } of tokenize(sql, syntax)) {
    if (isComment || text === ";") continue;
    const last = tokens.at(-1) ?? "";
    if (text === "(" && depth++ === 0) tokens.push(GROUP);
    else if (text === ")" && --depth < 0) return [];
    else if (depth > 0 || text === ")") continue;
    // The lexer splits a name at a doubled quote, and at a letter outside ASCII.
    else if (index === end && continues(last, text)) tokens[tokens.length - 1] = last + text;
    else tokens.push(text);
    end = index + text.length;
  }
  return depth === 0 ? tokens : [];
}

const continues = (before: string, token: string) =>
  /^["`]/.test(before) ? token[0] === before[0] : /^[\w\u0080-\uffff][\w$\u0080-\uffff]*$/.test(before + token);

const isName = (token = "") => NAME.test(token) && !KEYWORD.test(token);

/** The parts of `a.b.c`, which may have an alias after it. The last may be `*`. */
function pathOf(tokens: string[]): string[] | undefined {
  const parts = tokens.slice(0, 1);
  while (tokens[2 * parts.length - 1] === ".") parts.push(tokens[2 * parts.length] ?? "");
  const rest = tokens.slice(2 * parts.length - 1);
  if (parts.at(-1) === "*") return rest.length === 0 && parts.slice(0, -1).every(isName) ? parts : undefined;
  const alias = rest.length === 2 && rest[0]?.toLowerCase() === "as" ? rest.slice(1) : rest;
  return parts.length > 0 && alias.length <= 1 && [...parts, ...alias].every(isName) ? parts : undefined;
}

/**
 * Reads `select … from table [where …] [order by …] [limit …]`, which the database has accepted.
 *
 * `allowsBareColumns` is for SQLite and MySQL, where `select name, count(*) from t` gives a row with no name if there
 * are none. Only the database knows which functions are aggregates, so there the select list and the order can have no
 * brackets.
 */
export function plainSelect(sql: string, syntax: Syntax, allowsBareColumns: boolean): PlainSelect | undefined {
  const tokens = outerTokens(sql, syntax);
  const words = tokens.map((token) => token.toLowerCase());
  // `a is distinct from b` is a comparison.
  const isComparison = (index: number) => words[index] === "from" && words[index - 1] === "distinct";
  const from = words.findIndex((word, index) => word === "from" && !isComparison(index));
  if (words[0] !== "select" || from < 0) return undefined;
  if (words.some((word, index) => COMBINES.test(word) && index > 0 && index !== from && !isComparison(index)))
    return undefined;

  const clause = words.findIndex((word, index) => index > from && CLAUSE.test(word));
  const table = pathOf(tokens.slice(from + 1, clause < 0 ? undefined : clause));
  if (!table || table.includes("*")) return undefined;

  const list = tokens.slice(/^(distinct|all)$/.test(words[1] ?? "") ? 2 : 1, from);
  const order = words.includes("order") ? words.slice(words.indexOf("order")) : [];
  const sorting = order.slice(0, order.includes("limit") ? order.indexOf("limit") : undefined);
  if (allowsBareColumns && [...list, ...sorting].includes(GROUP)) return undefined;

  const items: string[][] = [[]];
  for (const token of list) token === "," ? items.push([]) : items.at(-1)?.push(token);
  // A comma in DuckDB's lists and structs ends no item, and its `* replace (…)` and `columns(…)` stand for many. So a
  // caller that goes by position must compare the number of items with that of the columns.
  const isNested = list.some((token) => token === "[" || token === "{");
  return { table, items: items.map((item) => (isNested ? undefined : pathOf(item)?.at(-1))) };
}

/** A name without its quotes. */
export function unquoted(name: string): string {
  const [quote = ""] = name;
  if (quote === "[") return name.slice(1, -1);
  return quote === '"' || quote === "`" ? name.slice(1, -1).replaceAll(quote + quote, quote) : name;
}
