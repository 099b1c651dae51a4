import { Fault } from "../../app/fault.js";
import { callersNameOf, nameOf, type Reference } from "../../manifest/template.js";
import { toList } from "../../util/json.js";
import { asText, clip } from "../../util/text.js";
import { say } from "../../util/words.js";
import type { Filled, Statement } from "./statement.js";

/** Anything that could end a quote or a comment in either dialect. A name without these cannot inject SQL. */
const UNSAFE = /['"`[\]\\$\p{Cc}]|\*\/|\/\*/u;

export const isIdentifier = (reference: Reference, identifiers: string[]) => identifiers.includes(nameOf(reference));

function quoted(reference: Reference, value: unknown, quote: string): string {
  const names = toList(value);
  if (names.length === 0 || names.some((name) => typeof name !== "string" || name === "" || UNSAFE.test(name))) {
    throw new Fault(
      say`${callersNameOf(reference)}: got ${clip(asText([value]).slice(1, -1), 60)}; expected the name of a table or a column, with no quote, bracket, \\ or $.`,
    );
  }
  return names.map((name) => quote + name + quote).join(", ");
}

/**
 * Writes the quoted identifiers into the SQL. The other references stay parameters, and their values are returned in
 * order.
 */
export function fillIdentifiers(
  { pieces: [first = "", ...rest], references }: Statement,
  identifiers: string[],
  quote: string,
  valueFor: (reference: Reference) => unknown,
): Filled {
  const pieces = [first];
  const values: unknown[] = [];
  for (const [index, reference] of references.entries()) {
    const [value, following = ""] = [valueFor(reference), rest[index]];
    if (isIdentifier(reference, identifiers))
      pieces.push(`${pieces.pop()} ${quoted(reference, value, quote)} ${following}`);
    else {
      pieces.push(following);
      values.push(value ?? null);
    }
  }
  return { pieces, values };
}
