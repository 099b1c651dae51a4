// Merges one declaration into its file, apart from the edits that would undo what the author meant.

import { valueAt } from "../../../util/json.js";
import { hasArgument, newlyUnsent, withInputOf, withoutArguments } from "./arguments.js";
import type { Digests } from "./base.js";
import { type Clash, type Edit, merge } from "./merge.js";
import { sourceOf, type Written } from "./project.js";
import { SOURCE, type SourceEdits } from "./sources.js";
import { withEdit, type YamlFile } from "./yaml-file.js";

export const SHARED = "a YAML anchor or alias shares it with another place";
const COMMENTED = "the document removed what your comment was about, so only the comment is left. Move or delete it";
const NO_EFFECT = "has no effect, since the request does not send it. Delete it, or use it under `http`";

interface Merged {
  made: Edit[];
  clashes: Clash[];
  /** The source that the document gives a tool, if the tool was not moved to it. */
  unreached?: unknown;
}

export function mergeInto(
  file: YamlFile,
  base: Digests,
  ours: Written,
  theirs: unknown,
  sourceEdits: SourceEdits,
): Merged {
  const digests = sourceEdits.rebase(base, ours.value);
  const mergeWith = (next: unknown) => merge(digests, withInputOf(ours.value, [digests, next]), next);
  const trial = mergeWith(theirs).edits;
  const merged = trial.reduce((value, edit) => withEdit(value, edit.path, edit.value), ours.value);
  const idle = newlyUnsent(ours.value, merged).filter((name) => !hasArgument(ours.value, name));
  const { edits, clashes } = mergeWith(withoutArguments(theirs, idle, ours.value));
  for (const name of idle) {
    const path = ["input", "properties", name];
    const reason = "it was not added, because your version of the request would not send it";
    clashes.push({ path, value: valueAt(theirs, path), reason });
  }
  let unreached: unknown;
  const made = edits.filter(({ path, value }) => {
    const lost = path.join() === SOURCE.join() && sourceEdits.lostBetween(sourceOf(ours.value), value);
    if (lost) {
      const reason = `the document moves it to ${value}, which lacks your edits to ${lost}. Copy them there and update again, or change its source`;
      clashes.push({ path, value: undefined, reason });
      unreached = value;
      return false;
    }
    const edit = { path: [ours.section, ours.name, ...path], value };
    const isMade = file.apply(ours.index, edit);
    if (!isMade) clashes.push({ path, value, reason: SHARED });
    if (file.commented.has(edit)) clashes.push({ path, value: undefined, reason: COMMENTED });
    return isMade;
  });
  for (const name of newlyUnsent(ours.value, file.valueAt(ours.index, [ours.section, ours.name]))) {
    const path = ["input", "properties", name];
    const clash = clashes.find((each) => each.path.join() === path.join());
    if (clash) clash.reason += `. It ${NO_EFFECT}`;
    else clashes.push({ path, value: undefined, reason: `it ${NO_EFFECT}` });
  }
  return { made, clashes, unreached };
}
