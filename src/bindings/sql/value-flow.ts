// A value is bound with the type of its literal, so a column that is worked out from one has no type of its own:
// `price * ?` is an integer for 2, and a decimal for 1.5.

import { type Syntax, wordsOf } from "./lexer.js";
import { type Filled, MARKER } from "./statement.js";

/** What is in these clauses chooses or orders the rows, and is never a part of one. */
const CHOOSES = /^(where|having|limit)$/;
/** These end such a clause. A word that is only a name makes a harmless value count, which is the safe way round. */
const GIVES = /^(select|values|returning|union|intersect|except|window|join)$/;

/** The indexes of the values that may have a say in the type of a column. */
export function valuesInColumns({ pieces }: Filled, syntax: Syntax): number[] {
  /** For each open bracket, whether it is in a clause that only chooses. */
  const levels = [false];
  const found: number[] = [];
  let [index, previous] = [0, ""];
  for (const word of wordsOf(pieces.join(MARKER), syntax)) {
    const isKeyword = previous !== "." && previous !== "as" && previous !== "@";
    if (word === "(") levels.push(false);
    else if (word === ")") levels.length > 1 && levels.pop();
    else if (word === MARKER && !levels.includes(true)) found.push(index);
    else if (isKeyword && CHOOSES.test(word)) levels[levels.length - 1] = true;
    else if (GIVES.test(word)) levels[levels.length - 1] = false;
    index += word.split(MARKER).length - 1;
    previous = word;
  }
  return found;
}
