// Finds the list or the text in a body that is to be given in parts, and builds the body of one page.

import { digest } from "../../util/cache.js";
import { valueAt } from "../../util/json.js";
import { plainJson } from "../results/encode.js";
import { Flag, isRecord, itemsIn, List, mapChildren, type Reading, readingsIn } from "../value/facts.js";
import { shownOf } from "../value/value.js";

interface Member {
  path: string[];
  node: unknown;
}

export interface Part {
  /** What a cursor knows it by. */
  id: number;
  /** Text, or the items of a list. Where several lists come from one reading, an item is what they have of one row. */
  units: string | unknown[];
  /** Set for a list that came from a source. */
  reading?: Reading;
  /** For each item, the index of the source's item that it was made from. */
  places?: number[];
  /** False if the body says something that cutting would make untrue. */
  isDivisible: boolean;
  /** The body with only these units. With `hasMore`, a cursor goes with it. */
  page(from: number, to: number, hasMore: boolean): unknown;
}

/** The lists and texts that are reached through objects alone. */
function membersOf(node: unknown, path: string[] = []): Member[] {
  if (isRecord(node)) return Object.keys(node).flatMap((key) => membersOf(node[key], [...path, key]));
  return itemsIn(node) || typeof shownOf(node) === "string" ? [{ path, node }] : [];
}

/** 14 bits, which are two bytes of a cursor. */
const idOf = ({ path }: Member) => Number.parseInt(digest(JSON.stringify(path)).slice(0, 4), 16) >> 2;

const readingOf = ({ node }: Member) => (node instanceof List ? node.reading : undefined);

/** A list whose source has more comes first, since nothing else can lead to the rest of it. */
function choose(members: Member[]): Member | undefined {
  const unfinished = members.filter((member) => readingOf(member)?.span?.next);
  return (unfinished.length > 0 ? unfinished : members)
    .map((member) => ({ member, length: plainJson(member.node).length }))
    .sort((a, b) => b.length - a.length)[0]?.member;
}

/** Lists that were made from the same rows are cut at the same row. */
function aligned(
  lists: List[],
): Pick<Part, "units" | "places"> & { slice(list: List, from: number, to: number): unknown[] } {
  const rows = new Map<number, unknown[]>();
  for (const list of lists) {
    for (const [index, item] of list.items.entries()) {
      const place = list.places?.[index] ?? 0;
      const row = rows.get(place) ?? [];
      rows.set(place, row);
      row.push(item);
    }
  }
  const places = [...rows.keys()].sort((a, b) => a - b);
  return {
    units: places.map((place) => rows.get(place)),
    places: lists.every((list) => list.places) ? places : undefined,
    slice(list, from, to) {
      const wanted = new Set(places.slice(from, to));
      return list.items.filter((_, index) => wanted.has(list.places?.[index] ?? 0));
    },
  };
}

function replaced(node: unknown, [key, ...rest]: string[], member: unknown): unknown {
  if (key === undefined) return member;
  return mapChildren(node, (child, name) => (name === key ? replaced(child, rest, member) : child));
}

/** Sets the `truncated` of the object at a path, if it has one. */
function withFlagSet(body: unknown, holder: string[]): unknown {
  const path = [...holder, "truncated"];
  const flag = valueAt(body, path);
  if (flag instanceof Flag) return flag.shown === false ? replaced(body, path, new Flag(true, flag.readings)) : body;
  return flag === false || flag === null ? replaced(body, path, true) : body;
}

/** A body that has no list or text to cut is one item. */
export const wholeOf = (body: unknown): Part => ({ id: 2 ** 14, units: [body], isDivisible: false, page: () => body });

/** The part that has this id, or else the one that is most in need of cutting. */
export function partOf(body: unknown, id?: number): Part | undefined {
  const members = membersOf(body);
  const chosen = id === undefined ? choose(members) : members.find((member) => idOf(member) === id);
  if (!chosen) return undefined;
  const [reading, chosenPath] = [readingOf(chosen), chosen.path];
  const together = reading ? members.filter((member) => readingOf(member) === reading) : [chosen];
  const rows = together.length > 1 ? aligned(together.map(({ node }) => node as List)) : undefined;
  const units = rows?.units ?? itemsIn(chosen.node) ?? String(shownOf(chosen.node));
  const places = rows ? rows.places : chosen.node instanceof List ? chosen.node.places : undefined;
  const isOwn = (node: unknown): node is Flag => node instanceof Flag && node.readings.some((each) => each === reading);

  function page(from: number, to: number, hasMore: boolean): unknown {
    // A cursor tells of the rest, so such a list needs no flag. Nor does the last page, which is only the end of a list.
    const isTold = hasMore || reading?.cut === undefined;
    const told = reading && { cut: reading.cut, isAccepted: isTold || reading.isAccepted };
    let result = body;
    for (const { path, node } of together) {
      const kept = rows && node instanceof List ? rows.slice(node, from, to) : units.slice(from, to);
      result = replaced(result, path, told && Array.isArray(kept) ? new List(kept, told) : kept);
    }
    if (hasMore) for (const holder of [[], chosenPath.slice(0, -1)]) result = withFlagSet(result, holder);
    const withFlags = (node: unknown): unknown => {
      if (!told || !isOwn(node)) return isRecord(node) ? mapChildren(node, withFlags) : node;
      return new Flag((hasMore && node.isPlain) || node.shown, [...node.readings, told], node.isPlain);
    };
    return withFlags(result);
  }

  const isDivisible = !readingsIn(body).flags.some((flag) => isOwn(flag) && !flag.isPlain);
  return { id: idOf(chosen), units, reading, places, isDivisible, page };
}
