import { type Dict, valueAt } from "../../../util/json.js";

/** The keys of a tool that an import switches on, and that are no part of the document. */
export const SWITCHES = ["cursor", "fields"];

/** With any of these, a tool no longer gives the reply that the document describes, or needs all of it. */
const RESHAPING = [["select"], ["middleware"], ["output"], ["view"], ["http", "pages"], ["http", "full"]];

/** The switches that an update must not bring to a tool, because of how its author has changed it. */
export function unfitSwitches(tool: Dict): string[] {
  const has = (path: string[]) => valueAt(tool, path) !== undefined;
  const mayWrite = !has(["http", "get"]) || valueAt(tool, ["annotations", "readOnlyHint"]) === false;
  const isUnfit = (key: string) => mayWrite || has(["input", "properties", key]) || RESHAPING.some(has);
  return SWITCHES.filter((key) => tool[key] === false || (!(key in tool) && isUnfit(key)));
}
