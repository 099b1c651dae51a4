import type { Fields } from "../../manifest/fields-setting.js";
import type { Entry } from "../../manifest/types.js";
import { listSome } from "../../util/text.js";
import type { Difference } from "./difference.js";

const defaultOf = ({ added }: Entry) => (added?.fields?.setting as Fields | undefined)?.default;

/** The output is compared whole, since a caller who names no fields gets it so, unless there is a default. */
export function diffDefaultFields(before: Entry, after: Entry): Difference[] {
  const [was, is] = [defaultOf(before), defaultOf(after)];
  const lost = is && (was ? listSome(was.filter((name) => !is.includes(name))) : `keys other than ${listSome(is)}`);
  return lost ? [{ path: "fields", message: `now leaves out by default: ${lost}`, breaking: true }] : [];
}
