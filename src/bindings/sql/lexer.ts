// Splits SQL into tokens, by a dialect's lexical rules. DuckDB's guard asks the database for its own tokens instead.

import { memoize } from "../../util/memoize.js";

export interface Syntax {
  /** Strings and quoted names. */
  quotes: RegExp[];
  lineComment: RegExp;
  nestsComments?: boolean;
  /** Every other token that is longer than one character. */
  word: RegExp;
}

// What is never closed runs to the end of the text. Searching again from each later opening would cost its square.
const STANDARD_QUOTES = [/'[^']*'?/, /"[^"]*"?/];
const ESCAPING_QUOTES = [/'[^'\\]*(?:\\.[^'\\]*)*'?/, /"[^"\\]*(?:\\.[^"\\]*)*"?/];
const BACKTICKS = /`[^`]*`?/;
const BRACKETS = /\[[^\]]*\]?/;
const ESCAPE_STRING = /\b[eE]'[^'\\]*(?:\\.[^'\\]*)*'/;
const DOLLAR_QUOTE = /(?<tag>\$(?:[a-zA-Z_]\w*)?\$).*?(?:\k<tag>|$)/;

/**
 * For a statement whose database is not known, since its URL may come from a variable. A last quote with no partner is
 * passed over, because it may be in what only one dialect has, such as MySQL's `# don't`.
 */
export const ANY_DIALECT: Syntax = {
  quotes: [ESCAPE_STRING, /'[^']*'/, /"[^"]*"/, /`[^`]*`/, DOLLAR_QUOTE],
  lineComment: /--[^\n]*/,
  word: /::|<@|@[@?]|[?$:@]\w+|\w[\w$]*/,
};

export const POSTGRES: Syntax = {
  quotes: [ESCAPE_STRING, ...STANDARD_QUOTES, DOLLAR_QUOTE],
  lineComment: /--[^\r\n]*/,
  nestsComments: true,
  word: /\w[\w$]*/,
};

export const SQLITE: Syntax = {
  quotes: [...STANDARD_QUOTES, BACKTICKS, BRACKETS],
  lineComment: /--[^\n]*/,
  word: /\w+/,
};

export const MYSQL: Syntax = {
  quotes: [...ESCAPING_QUOTES, BACKTICKS],
  // `--` needs a space or a control character after it. NUL is not one here, since it stands for a reference.
  lineComment: /(?:#|--(?![\0!-~\x80-\uffff]))[^\n]*/,
  word: /--|[\w$]+/,
};

/** Under the SQL mode NO_BACKSLASH_ESCAPES. */
export const MYSQL_WITHOUT_ESCAPES: Syntax = { ...MYSQL, quotes: [...STANDARD_QUOTES, BACKTICKS] };

export interface Lexeme {
  text: string;
  index: number;
  isComment: boolean;
}

const patternOf = memoize(({ quotes, lineComment, word }: Syntax) => {
  const others = [...quotes, word].map(({ source }) => source).join("|");
  return new RegExp(String.raw`(${lineComment.source}|/\*)|${others}|\S`, "gs");
});

function endOfBlockComment(sql: string, start: number, { nestsComments }: Syntax): number {
  const marks = nestsComments ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = start + 2;
  for (let depth = 1; depth > 0; ) {
    const mark = marks.exec(sql);
    if (!mark) return sql.length;
    depth += mark[0] === "/*" ? 1 : -1;
  }
  return marks.lastIndex;
}

export function* tokenize(sql: string, syntax: Syntax): Generator<Lexeme> {
  const pattern = patternOf(syntax);
  for (let end = 0; ; ) {
    pattern.lastIndex = end;
    const found = pattern.exec(sql);
    if (!found) return;
    end = found[0] === "/*" ? endOfBlockComment(sql, found.index, syntax) : pattern.lastIndex;
    yield { text: sql.slice(found.index, end), index: found.index, isComment: found[1] !== undefined };
  }
}

/** The SQL with each token replaced, and the white space as it was. */
export function rewrite(sql: string, syntax: Syntax, replace: (token: Lexeme) => string): string {
  let [result, end] = ["", 0];
  for (const token of tokenize(sql, syntax)) {
    result += sql.slice(end, token.index) + replace(token);
    end = token.index + token.text.length;
  }
  return result + sql.slice(end);
}

/** The tokens other than comments, in lower case. */
export function* wordsOf(sql: string, syntax: Syntax): Generator<string> {
  for (const { text, isComment } of tokenize(sql, syntax)) if (!isComment) yield text.toLowerCase();
}
