import { type Entry, isReadOnly } from "../manifest/types.js";
import { UserError } from "../util/errors.js";
import { unique } from "../util/json.js";
import { suggest } from "../util/text.js";

export interface Narrowing {
  tags?: string[];
  readOnly?: boolean;
  search?: boolean;
}

/** The entries to serve. The rest are left out of the catalog, so clients can neither list nor call them. */
export function narrow(entries: Entry[], { tags, readOnly }: Narrowing): Entry[] {
  const known = tags ? unique(entries.flatMap((entry) => entry.tags ?? [])) : [];
  const unknown = tags?.find((tag) => !known.includes(tag));
  if (unknown !== undefined) throw new UserError(`No entry has the tag "${unknown}". ${suggest(unknown, known)}`);
  const isTagged = (entry: Entry) => !tags || entry.tags?.some((tag) => tags.includes(tag));
  const isAllowed = (entry: Entry) => !readOnly || entry.kind !== "tool" || isReadOnly(entry);
  return entries.filter((entry) => !entry.internal && isTagged(entry) && isAllowed(entry));
}
