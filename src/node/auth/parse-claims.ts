import { parseExactJson } from "../../util/numbers.js";

/**
 * A number that would be rounded becomes its digits, as text, since a rounded id is someone else's. Plain text also
 * stays the same in a handler's copy of the claims, and in a stored task.
 */
export const parseClaims = (json: string): unknown => JSON.parse(JSON.stringify(parseExactJson(json)));
