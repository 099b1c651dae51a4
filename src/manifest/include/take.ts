// Settles which entries each project knows by name, and which of them the server can come to run.

import { type Diagnostic, diagnostic } from "../../util/diagnostic.js";
import { unique } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import type { Include } from "../compiled-file.js";
import { duplicatesIn } from "../declarations.js";
import { actionsOf, type Entry } from "../types.js";
import type { Origin } from "./read.js";

/** A project, as reached by one way. Each way has its own policy, so that two includers never get each other's. */
export interface Use {
  origin: Origin;
  /** Its own entries, and those that it takes. */
  known: Taken[];
}

/** One `include` on the way to an entry. */
export interface Layer {
  include: Include;
  by: Use;
}

export interface Taken {
  entry: Entry;
  use: Use;
  /** Outermost first. */
  layers: Layer[];
}

/** The files of a folder such as a skill go by that folder's name. */
const nameOf = ({ name, isFromFolder }: Entry) => (isFromFolder ? name.replace(/^\w+:\/\/|\/.*/gs, "") : name);

function chosen(known: Taken[], { from, only }: Include, found: Diagnostic[]): Taken[] {
  if (!only) return known;
  const names = unique(known.map(({ entry }) => nameOf(entry)));
  for (const { name, place } of only.filter((item) => !names.includes(item.name))) {
    const message = `${from} has no entry "${name}"`;
    found.push(diagnostic(place, { code: "bad-include", message, hint: suggest(name, names) }));
  }
  const wanted = new Set(only.map(({ name }) => name));
  return known.filter(({ entry }) => wanted.has(nameOf(entry)));
}

export function useOf(origin: Origin, layers: Layer[], found: Diagnostic[]): Use {
  const use: Use = { origin, known: [] };
  const taken = new Map<Entry, Taken>();
  for (const { include, origin: other } of origin.links) {
    for (const item of chosen(useOf(other, [...layers, { include, by: use }], found).known, include, found)) {
      // An entry that comes by two ways is one entry, with the policy of both.
      const twin = taken.get(item.entry);
      taken.set(item.entry, twin ? { ...twin, layers: unique([...twin.layers, ...item.layers]) } : item);
    }
  }
  const { entries } = origin.manifest;
  use.known = [...entries.map((entry) => ({ entry, use, layers })), ...taken.values()];
  const hint = "Rename one, or leave one out with `only`.";
  const isOwn = new Set(origin.diagnostics.map((each) => JSON.stringify(each)));
  for (const clash of duplicatesIn([...taken.keys(), ...entries]))
    if (!isOwn.has(JSON.stringify(clash))) found.push({ ...clash, hint });
  return use;
}

export const toolsOf = ({ known }: Use) => known.filter(({ entry }) => entry.kind === "tool");

/** The projects whose code runs in a call of this entry. */
export function codeIn({ entry, use, layers }: Taken): Use[] {
  const hasCode = entry.middleware || actionsOf(entry).some(({ traits }) => traits.runsCode);
  return [...layers.filter(({ include }) => include.policy.middleware).map(({ by }) => by), ...(hasCode ? [use] : [])];
}

/** These entries, and the tools that they call. With `throughCode`, also all that their code could call. */
export function reachedFrom(start: Taken[], throughCode: boolean): Set<Taken> {
  const reached = new Set(start);
  const opened = new Set<Use>();
  // This loop also visits the tools that it adds.
  for (const item of reached) {
    const callees = actionsOf(item.entry).flatMap(({ callee }) => callee?.tool ?? []);
    if (callees.length > 0)
      for (const tool of toolsOf(item.use)) if (callees.includes(tool.entry.name)) reached.add(tool);
    for (const use of throughCode ? codeIn(item) : []) {
      if (!opened.has(use)) for (const tool of toolsOf(use)) reached.add(tool);
      opened.add(use);
    }
  }
  return reached;
}
