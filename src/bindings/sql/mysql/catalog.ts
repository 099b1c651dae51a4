// Reads a column's type as information_schema writes it, such as `decimal(10,2) unsigned`.

import { EXACT_DIGITS } from "../schemas.js";

/** An enum's labels, if they can be told. The catalog writes `?` for a character that it cannot hold, such as an emoji. */
export function labelsOf(type: string): string[] | undefined {
  if (!type.startsWith("enum(") || /[?\\]/.test(type)) return undefined;
  return type.match(/'(?:[^']|'')*'/g)?.map((quoted) => quoted.slice(1, -1).replaceAll("''", "'"));
}

/** Whether it is a decimal whose every value a number holds. */
export const isExactDecimal = (type: string) => Number(/^decimal\((\d+)/.exec(type)?.[1]) <= EXACT_DIGITS;
