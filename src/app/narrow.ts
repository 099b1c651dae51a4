import { type Entry, isReadOnly, toolsByName } from "../manifest/types.js";
import { UserError } from "../util/errors.js";
import { unique } from "../util/json.js";
import { suggest } from "../util/text.js";

export interface Narrowing {
  tools?: string[];
  tags?: string[];
  readOnly?: boolean;
  search?: boolean;
}

/** The entries to serve. The rest are left out of the catalog, so clients can neither list nor call them. */
export function narrow(entries: Entry[], { tools, tags, readOnly }: Narrowing): Entry[] {
  const known = tags ? unique(entries.flatMap((entry) => entry.tags ?? [])) : [];
  const unknown = tags?.find((tag) => !known.includes(tag));
  if (unknown !== undefined) throw new UserError(`No entry has the tag "${unknown}". ${suggest(unknown, known)}`);
  const isTagged = (entry: Entry) => !tags || entry.tags?.some((tag) => tags.includes(tag));
  const isAllowed = (entry: Entry) => !readOnly || entry.kind !== "tool" || isReadOnly(entry);
  const served = entries.filter((entry) => !entry.internal && isTagged(entry) && isAllowed(entry));
  if (!tools) return served;
  const declared = toolsByName(entries);
  for (const name of tools) {
    const tool = declared.get(name);
    const offered = () => [...toolsByName(served).keys()];
    if (!tool) throw new UserError(`--tools names "${name}", and there is no such tool. ${suggest(name, offered())}`);
    if (served.includes(tool)) continue;
    const reason = tool.internal ? "is internal" : `${isTagged(tool) ? "--read-only" : "--tags"} leaves out`;
    throw new UserError(`--tools names "${name}", which ${reason}. Take it off the list.`);
  }
  return served.filter(({ kind, name }) => kind !== "tool" || tools.includes(name));
}
