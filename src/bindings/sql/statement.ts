// Tokenizes a SQL template, to tell which references are parameters and which are inside quotes or comments.

import type { Reference, Template } from "../../manifest/template.js";
import { ANY_DIALECT, rewrite, tokenize, wordsOf } from "./lexer.js";

export interface Token {
  text: string;
  /** The references in this token. It either is a reference or holds some inside its quotes. */
  references: Reference[];
  /** Whether nothing separates it from the token before. */
  isJoined: boolean;
}

export interface Statement {
  /** The SQL text between the references. There is always one more piece than there are references. */
  pieces: string[];
  references: Reference[];
  /** Every token except the comments. */
  tokens: Token[];
}

/** A statement whose references are all parameters, with their values. */
export interface Filled {
  pieces: string[];
  values: unknown[];
  /** The indexes of the values that stand for an instant, as RFC 3339 text. */
  instants?: number[];
}

/** Stands for a reference while the SQL is scanned. */
export const MARKER = "\0";

export function parseStatement(template: Template): Statement {
  const pending = template.filter((part) => typeof part !== "string");
  const tokens: Token[] = [];
  let end = -1;
  const text = template.map((part) => (typeof part === "string" ? part.replaceAll(MARKER, "") : MARKER)).join("");

  const scanned = rewrite(text, ANY_DIALECT, ({ text: token, index, isComment }) => {
    const references = pending.splice(0, token.split(MARKER).length - 1);
    if (isComment) return token.replaceAll(MARKER, "");
    tokens.push({ text: token, references, isJoined: index === end });
    end = index + token.length;
    return token === ";" ? "" : token;
  });
  return { pieces: scanned.split(MARKER), references: tokens.flatMap((token) => token.references), tokens };
}

export function joinPieces(pieces: string[], placeholder: (position: number, following: string) => string): string {
  return pieces.map((piece, index) => (index === 0 ? piece : placeholder(index, piece) + piece)).join("");
}

export const hasSecondStatement = (words: string[]) =>
  words.some((word, index) => word !== ";" && words[index - 1] === ";");

/** The first tokens of some SQL, in lower case and without comments, joined by spaces. */
export function openingOf(text: string, count: number): string {
  const words: string[] = [];
  for (const word of wordsOf(text, ANY_DIALECT)) if (words.push(word) === count) break;
  return words.join(" ");
}

/**
 * Splits SQL at its placeholders, each of which becomes the index of its parameter. `?` is also an operator of
 * PostgreSQL's, so it counts only if there are parameters and no numbered placeholder.
 */
export function placeholdersIn(text: string, hasParameters: boolean): (string | number)[] {
  const tokens = [...tokenize(text, ANY_DIALECT)];
  const numbered = tokens.filter((token) => /^[$?]\d+$/.test(token.text));
  const found = numbered.length > 0 || !hasParameters ? numbered : tokens.filter((token) => token.text === "?");
  let end = 0;
  const parts = found.flatMap(({ text: token, index }, position) => {
    const before = text.slice(end, index);
    end = index + token.length;
    return [before, token === "?" ? position : Number(token.slice(1)) - 1];
  });
  return [...parts, text.slice(end)];
}
