// Conversions of a column's value that several databases need.

import { exactNumber, parseExactJson } from "../../util/numbers.js";

/** The shortest number that is the same 32-bit float, so that 1.1 does not come back as 1.100000023841858. */
export function shortestFloat(float: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const number = Number(float.toPrecision(digits));
    if (Math.fround(number) === float) return number;
  }
  return Number(float.toPrecision(9));
}

/** A number that would lose digits keeps them, as it does in a column of its own. */
export const parseJsonColumn = (text: string) =>
  parseExactJson(text, (number) => typeof exactNumber(number) !== "number");
