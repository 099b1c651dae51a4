import { canonicalJson } from "../../util/json.js";
import { clip } from "../../util/text.js";

export interface Difference {
  path: string;
  message: string;
  breaking: boolean;
  /** It counts as breaking because it could not be shown to be safe. */
  undecided?: true;
  /** It lets some caller past a protection that held them before. */
  weakens?: true;
}

export const undecided = (path: string, change: string): Difference => ({
  path,
  message: `${change}; cannot decide if that breaks a caller`,
  breaking: true,
  undecided: true,
});

/** How a value changed, or undefined if it did not. */
export function describeChange(before: unknown, after: unknown): string | undefined {
  const [was, is] = [canonicalJson(before), canonicalJson(after)];
  if (was === is) return undefined;
  if (before === undefined) return `is now ${clip(is, 120)}`;
  if (after === undefined) return `was removed (it was ${clip(was, 120)})`;
  // Long texts are shown from near their first difference.
  let same = 0;
  while (was[same] === is[same]) same++;
  const show = (text: string) => clip(same > 80 ? `…${text.slice(same - 30)}` : text, 120);
  return `changed from ${show(was)} to ${show(is)}`;
}

export function diffField(path: string, before: unknown, after: unknown, breaking = false): Difference[] {
  const message = describeChange(before, after);
  return message ? [{ path, message, breaking }] : [];
}
