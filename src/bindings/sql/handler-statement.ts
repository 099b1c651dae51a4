// Turns what a handler passes to `query` into one statement with its parameters.

import { isDate } from "node:util/types";
import type { Reference, Template } from "../../manifest/template.js";
import { itemsOfIn, listMessage } from "./in-list.js";
import { type Filled, hasSecondStatement, MARKER, openingOf, parseStatement, placeholdersIn } from "./statement.js";

const ENDS_TRANSACTION = /^(begin|start|commit|end|rollback|abort|savepoint|release|prepare transaction)\b/;

/** The statement as a template whose references are the indexes of its values. */
function templateOf(first: unknown, rest: unknown[]): [Template, unknown[]] {
  const reference = (index: number) => ({ path: [String(index)], text: `$${index + 1}` });
  if (Array.isArray(first) && "raw" in first) {
    // A piece with an escape that JavaScript does not know, such as \1, has only its raw form.
    const pieces = first.map((piece, index) => piece ?? (first.raw as string[])[index]);
    return [pieces.flatMap((piece, index) => (index === 0 ? piece : [reference(index - 1), piece])), rest];
  }
  const [params = []] = rest;
  if (typeof first !== "string" || !Array.isArray(params))
    throw new TypeError("query takes a tagged template, or a statement and a list of its parameters.");
  const parts = placeholdersIn(first, params.length > 0);
  const used = new Set(parts.filter((part) => typeof part === "number"));
  if (used.size !== params.length || [...used].some((index) => !(index in params)))
    throw new TypeError(
      `The statement's placeholders do not match its ${params.length} parameters. Write $1, $2 or ?.`,
    );
  return [parts.map((part) => (typeof part === "number" ? reference(part) : part)), params];
}

/** `take` turns an object into data that may be stored. */
export function statementOf(first: unknown, rest: unknown[], take: (given: unknown) => unknown): Filled {
  const [template, given] = templateOf(first, rest);
  const { pieces, references, tokens } = parseStatement(template);
  if (hasSecondStatement(tokens.map(({ text }) => text)))
    throw new TypeError("query runs one statement. Call it once for each.");
  if (tokens.some((token) => token.references.length > 0 && token.text !== MARKER))
    throw new TypeError(
      "A value inside SQL quotes cannot be bound. Remove the quotes, or join it on with ||, or concat() in MySQL.",
    );
  if (ENDS_TRANSACTION.test(openingOf(pieces[0] ?? "", 2)))
    throw new TypeError("A statement cannot begin or end a transaction. Use transaction(), which can be nested.");
  const taken = given.map((value) => (typeof value !== "object" || isDate(value) ? value : take(value)));
  const valueFor = ({ path }: Reference) => taken[Number(path[0])] ?? null;
  const values = references.map(valueFor);
  const list = values.some(Array.isArray) && itemsOfIn(tokens).find((item) => Array.isArray(valueFor(item)));
  if (list) throw new TypeError(listMessage(list.text));
  const instants = values.flatMap((value, index) => (isDate(value) ? [index] : []));
  return { pieces, values: values.map((value) => (isDate(value) ? value.toISOString() : value)), instants };
}
