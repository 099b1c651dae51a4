// Reads a statement that SQLite has already accepted.

import { type Lexeme, rewrite, SQLITE, type Syntax, tokenize, wordsOf } from "../lexer.js";

/** Each name is one token here, even if it holds a doubled quote or letters beyond ASCII. */
const SYNTAX: Syntax = {
  ...SQLITE,
  quotes: [/(?:'[^']*')+/, /(?:"[^"]*")+/, /(?:`[^`]*`)+/, /\[[^\]]*\]/],
  word: /[\w$\x80-\uffff]+/,
};

/** The tokens outside all parentheses, and the outermost parentheses themselves, up to the end of the statement. */
export function outerTokens(text: string): Lexeme[] {
  const tokens: Lexeme[] = [];
  let depth = 0;
  for (const token of tokenize(text, SYNTAX)) {
    if (token.text === ";" && tokens.length > 0) break;
    if (token.text === ")") depth--;
    if (depth === 0 && !token.isComment && token.text !== ";") tokens.push(token);
    if (token.text === "(") depth++;
  }
  return tokens;
}

/** Every token other than the comments, in lower case. */
export const allWords = (text: string) => wordsOf(text, SYNTAX);

export const quoted = (name: string) => `\`${name.replaceAll("`", "``")}\``;

export function unquoted(token: string): string {
  const [mark = ""] = token;
  if (mark === "[") return token.slice(1, -1);
  return /['"`]/.test(mark) ? token.slice(1, -1).replaceAll(mark + mark, mark) : token;
}

/** The statement with backticks for its double quotes. SQLite never takes a name in backticks for a string. */
export const withBackticks = (text: string) =>
  rewrite(text, SYNTAX, ({ text: token }) => (token.startsWith('"') ? ` ${quoted(unquoted(token))} ` : token));
