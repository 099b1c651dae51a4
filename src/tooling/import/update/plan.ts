// Decides what an update changes, and gives the new text of each file. It writes nothing.

import { dictOf } from "../../../bindings/http/openapi/document.js";
import { type Dict, omit, toList, valueAt } from "../../../util/json.js";
import { type Declaration, groupOf } from "../openapi/convert.js";
import { type Aligned, commonest } from "./align.js";
import { mergeInto, SHARED } from "./apply.js";
import { type BaseRecord, baseText, type Digests, digestsOf, recordOf } from "./base.js";
import { operationName, recordedRoute } from "./match.js";
import { type Clash, differences, isAsRecorded } from "./merge.js";
import { idOf, type Project, sourceOf, usedBy, type Written } from "./project.js";
import { predecessorsOf, strandedTools } from "./routes.js";
import { SOURCE, SourceEdits } from "./sources.js";
import { SWITCHES, unfitSwitches } from "./unfit.js";
import { withEdit, YamlFile } from "./yaml-file.js";

/** A place where the author's version was kept, and what the document would have put there. */
interface Conflict {
  file: string;
  path: string;
  reason: string;
  theirs?: unknown;
}

export interface Plan {
  /** The new text of each manifest file that changes, and that of the base. */
  files: Map<string, string>;
  baseText: string;
  added: string[];
  updated: string[];
  removed: string[];
  conflicts: Conflict[];
}

const wasRenamed = (base?: BaseRecord, ours?: Written) => (base && ours && base.name !== ours.name) || base?.isRenamed;

/** `held` has the declarations to leave as they are, each with the error that merging it caused. */
export function planUpdate(project: Project, folder: string, aligned: Aligned, held: Map<string, string>): Plan {
  const { head, all } = aligned;
  const plan: Omit<Plan, "baseText"> = { files: new Map(), added: [], updated: [], removed: [], conflicts: [] };
  const opened = new Map<string, YamlFile>();
  const open = (file: string) => {
    if (!opened.has(file)) opened.set(file, new YamlFile(file, project.texts.get(file) ?? ""));
    return opened.get(file) as YamlFile;
  };
  const keep = (at: Pick<Written, "section" | "name" | "file">, { path = [], reason = "", value }: Partial<Clash>) =>
    plan.conflicts.push({ file: at.file, path: [idOf(at), ...path].join("."), reason, theirs: value });
  const records: BaseRecord[] = [];
  /** What the project did not take in, so that the base must not say it did. */
  const unrecorded = new Set<Declaration>();
  /** The values that the update brings in. What they refer to must be declared. */
  const brought: unknown[] = [];
  const withheld = new Set<Declaration>();
  const sourceEdits = new SourceEdits(all);
  /** The source that each of these tools stays on, though the document may give it another. */
  const stays = new Map<Declaration, string | undefined>();

  function isEdited(base: BaseRecord, ours: Written): boolean {
    const { section, name, file, index, value } = ours;
    if (wasRenamed(base, ours) || !isAsRecorded(base.digests, value)) return true;
    if (open(file).hasComments(index, [section, name])) return true;
    if (section !== "tools" || !project.withDefaults.has(file)) return false;
    // The author moved it to give it that file's policy.
    const tags = toList(valueAt(value, ["tags"])).map(String);
    return file !== `${folder}/${groupOf({ tags, path: recordedRoute(base) })}.yaml`;
  }

  /** A tool is not added if it would get round a deletion, or edits such as `scopes`. It then counts as deleted. */
  function addTool(theirs: Declaration): void {
    const { base, ours } =
      predecessorsOf(theirs, all).find(
        ({ base, ours }) => !ours || project.withDefaults.has(ours.file) || (base && isEdited(base, ours)),
      ) ?? {};
    if (!base) {
      add(theirs);
      return;
    }
    withheld.add(theirs);
    const shared = recordedRoute(base) === recordedRoute(theirs) ? "route" : "description";
    const cause = ours ? `${ours.name} had, and lacks your edits to that tool` : `${base.name} had, which you deleted`;
    const reason = `it was not added, because it has the ${shared} that ${cause}. To add it, give --operations ${operationName(theirs)}`;
    keep({ ...theirs, file: ours?.file ?? `${folder}/${theirs.stem}.yaml` }, { reason });
  }

  /** A new declaration goes where the author keeps the others of its kind. */
  function add(theirs: Declaration): void {
    const { section, name, stem } = theirs;
    const value = section === "sources" ? sourceEdits.valueFor(theirs) : theirs.value;
    const siblings = all.flatMap(
      (each) => (each.theirs?.section === section && each.theirs.stem === stem && each.ours) || [],
    );
    const usual = `${folder}/${stem}.yaml`;
    const homes = siblings.map(({ file }) => file);
    const file = homes.includes(usual) ? usual : (commonest(homes) ?? usual);
    const index = siblings.find((each) => each.file === file)?.index ?? 0;
    const reason =
      held.get(idOf(theirs)) ?? (open(file).apply(index, { path: [section, name], value }) ? undefined : SHARED);
    if (reason) {
      keep({ section, name, file }, { reason: `it was not added, because ${reason}`, value });
      unrecorded.add(theirs);
    } else {
      plan.added.push(idOf(theirs));
      brought.push(value);
      const lost = section === "sources" ? sourceEdits.lostIn(theirs).join(" and ") : "";
      if (lost)
        keep({ section, name, file }, { reason: `it is new, and lacks your edits to ${lost}. Copy those it needs` });
    }
  }

  function update(digests: Digests, ours: Written, theirs: Declaration): void {
    const unfit = ours.section === "tools" ? unfitSwitches(dictOf(ours.value)) : [];
    const [base, next] = [omit(dictOf(digests), unfit) as Digests, omit(theirs.value, unfit)];
    const { made, clashes, unreached } = mergeInto(open(ours.file), base, ours, next, sourceEdits);
    for (const clash of clashes) keep(ours, clash);
    if (made.length > 0) plan.updated.push(idOf(ours));
    brought.push(...made.map(({ path, value }) => ({ [path.at(-1) ?? ""]: value })));
    if (unreached === undefined) return;
    // The source is added all the same, so that the author can edit it.
    brought.push({ source: unreached });
    stays.set(theirs, sourceOf(ours.value));
  }

  /** With no base, a difference may be the author's edit. But no import without a base ever had a document to name. */
  function compare(ours: Written, theirs: Declaration): void {
    const { section, name, file, index } = ours;
    const unused = section === "tools" ? SWITCHES.filter((key) => !(key in dictOf(ours.value))) : [];
    for (const clash of differences(ours.value, omit(theirs.value, unused))) {
      const { path, value } = clash;
      const isNew = section === "sources" && path.join() === "http,openapi" && !valueAt(ours.value, path);
      if (isNew && open(file).apply(index, { path: [section, name, ...path], value })) plan.updated.push(idOf(ours));
      else keep(ours, clash);
    }
  }

  const spare = new Map<string, Declaration>();
  for (const { base, ours, theirs, isAsked } of all) {
    if (!theirs) continue;
    const isNewUrl = isAsked && theirs.section === "env";
    for (const { ours: source } of isNewUrl ? sourceEdits.without(theirs) : []) {
      const reason = `--url sets ${theirs.name}, which you do not use here. Write \${env.${theirs.name}}, or the new URL`;
      if (source) keep(source, { path: ["http", "url"], reason });
    }
    if (!ours && theirs.section !== "tools") spare.set(idOf(theirs), theirs);
    else if (!ours) {
      if (isAsked) add(theirs);
      else if (!base) addTool(theirs);
    } else if (!base) compare(ours, theirs);
    else if (!held.has(idOf(ours))) {
      // With the author's URL as its base, the one from `--url` wins.
      const url = valueAt(digestsOf(ours.value), ["default"]);
      update(isNewUrl ? (withEdit(base.digests, ["default"], url) as Digests) : base.digests, ours, theirs);
    } else {
      keep(ours, {
        reason: `it was not merged, because ${held.get(idOf(ours))} once both sides' changes are in it. Make the document's changes yourself`,
        value: theirs.value,
      });
      // With its old base, the next update tries again.
      records.push({ ...base, name: theirs.name, keys: theirs.keys, isRenamed: wasRenamed(base, ours) });
      unrecorded.add(theirs);
      stays.set(theirs, sourceOf(ours.value));
    }
  }
  // A schema, source or variable is added only when something needs it. The loop also reaches what it adds.
  for (const value of brought) {
    for (const id of usedBy(value)) {
      const needed = spare.get(id);
      if (needed && spare.delete(id)) add(needed);
    }
  }

  const unedited = new Map<string, Written>();
  for (const { base, ours } of all.filter(({ theirs }) => !theirs)) {
    if (!ours) continue;
    const { section, name } = ours;
    // The record is what shows the author's edits when the move is tried again.
    if (base && section === "sources" && [...stays.values()].includes(name)) {
      records.push({ ...base, name });
      continue;
    }
    // Handlers and deployments may use a source or a variable, which no manifest shows.
    if (section === "env" || section === "sources") keep(ours, { reason: "the document no longer needs it" });
    else if (!base || isEdited(base, ours))
      keep(ours, { reason: base ? "you changed it, and the document removed it" : "only you have it" });
    else unedited.set(idOf(ours), ours);
  }
  const staying = [...project.declared].filter(([id]) => !unedited.has(id));
  const users = [
    project.rest,
    ...staying.map(([, ours]) => opened.get(ours.file)?.valueAt(ours.index, [ours.section, ours.name]) ?? ours.value),
  ];
  for (const value of users) {
    for (const id of usedBy(value)) {
      const used = unedited.get(id);
      if (!used || !unedited.delete(id)) continue;
      keep(used, { reason: "the document removed it, and the project still uses it" });
      users.push(used.value);
    }
  }
  for (const [id, ours] of unedited) {
    if (open(ours.file).apply(ours.index, { path: [ours.section, ours.name], value: undefined })) plan.removed.push(id);
    else keep(ours, { reason: `the document removed it, and ${SHARED}` });
  }

  for (const [tool, route] of strandedTools(project, aligned))
    keep(tool, { reason: `it is your own, and the document no longer has ${route}. Change its route, or delete it` });

  for (const { base, ours, theirs, isAsked } of all) {
    if (theirs && !unrecorded.has(theirs)) {
      // With its old source in the base, the next update tries the move again.
      const value = stays.has(theirs) ? (withEdit(theirs.value, SOURCE, stays.get(theirs)) as Dict) : theirs.value;
      const isWithheld = withheld.has(theirs) || (ours || isAsked ? undefined : base?.isWithheld);
      records.push({ ...recordOf({ ...theirs, value }, head.hasUrl), isRenamed: wasRenamed(base, ours), isWithheld });
    }
    // A deletion is remembered, in case the document brings the operation back.
    if (base?.section === "tools" && !ours && !theirs && !project.declared.has(idOf(base))) records.push(base);
  }
  for (const [name, file] of opened) if (file.isChanged) plan.files.set(name, file.toString());
  return { ...plan, baseText: baseText({ ...head, records }) };
}
