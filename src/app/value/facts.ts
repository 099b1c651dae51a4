// A value's body is JSON, with bytes and long numbers, and with these nodes where plain JSON would not be the whole truth.
// A fact sits on the part that it is about, so it goes wherever a `select`, a step or a handler moves that part.

import type { ToolError } from "../../api/errors.js";
import { MASKED } from "../../manifest/types.js";
import { type Dict, isObject, objectOf } from "../../util/json.js";
import { forAuthor, say, type Words } from "../../util/words.js";
import { Fault } from "../fault.js";

/** What a mask or a secret took out. It can be shown, but never stored or computed on. */
export class Hidden {
  constructor(
    readonly by: "mask" | "secret",
    /** What it is called in an error. */
    readonly name: string,
    /** What the client sees in its place. */
    readonly shown: unknown = MASKED,
    /** If it is text that holds JSON: that data, in which only the hidden parts are hidden. */
    readonly parsed?: unknown,
  ) {}

  toJSON(): unknown {
    return this.shown;
  }

  refusal(name: Words = this.name): ToolError {
    const cause = this.by === "mask" ? "is masked for this caller" : "holds a secret of this server";
    return new Fault(say`${name} ${cause}, so it can be returned, but not stored or computed on.`);
  }
}

/** A place in a source, from which a list can be read. */
export interface Start {
  /** Which of a call's readings it is for: the index of each step on the way there. */
  steps: number[];
  /** An API's page: how far its number or offset is past the first one's, or else the API's own cursor or URL. */
  page?: number;
  link?: string;
  /** How many items to pass over from there. */
  drop: number;
  /** A digest of the last of those. */
  check?: string;
  /** Set if the item after them has been given already, and is read again only to be checked. */
  isRepeat?: boolean;
}

/** Where in its source a reading lies, so that a cursor can lead to more of it. */
export interface Span {
  /** Where it began, unless that was the beginning. */
  from?: Start;
  /** Where each of its pages begins, with the index of that page's first item. */
  pages: { index: number; start: Start }[];
  /** Where the rest begins, if there is a way to it. */
  next?: Start;
}

/** One reading of a list from a source. The lists and flags that are made from it share this object. */
export interface Reading {
  /** Set if reading stopped before the end: a sentence that names the limit. */
  cut?: Words;
  /** Set if the author wrote `partial: true`, so that what was read counts as the list. */
  isAccepted?: boolean;
  span?: Span;
}

/** The rows or items of a reading, or a list that was made from them one by one. */
export class List {
  constructor(
    readonly items: unknown[],
    readonly reading: Reading,
    /** Under a cursor, for each item: the index of the reading's item that it was made from, if that is known. */
    readonly places?: number[],
  ) {}

  /** Whether it is only a part, so that it cannot be used as a whole. */
  get isCut(): boolean {
    return (this.reading.cut !== undefined || this.lacksStart) && !this.reading.isAccepted;
  }

  /** Whether a cursor had its reading begin further on. */
  get lacksStart(): boolean {
    return this.reading.span?.from !== undefined;
  }

  /** How many items can be used by their index, even if it is cut. */
  get indexable(): number {
    return this.lacksStart ? 0 : this.items.length;
  }

  toJSON(): unknown[] {
    return this.items;
  }

  refusal(): ToolError {
    const { cut } = this.reading;
    const hint = forAuthor(" If a part will do, set `partial: true`.");
    if (this.lacksStart || !cut)
      return new Fault(
        say`The tool needs the start of its list, so it cannot go on from a cursor. Ask for less.${hint}`,
      );
    return new Fault(say`${cut}. Ask for less.${forAuthor(" If the tool needs them all, raise the limit.")}${hint}`);
  }
}

/** The `truncated` of some readings, or something that was worked out from it. */
export class Flag {
  constructor(
    readonly shown: unknown,
    readonly readings: Reading[],
    /** Whether it is the flag itself, and so can be set if more is cut. */
    readonly isPlain = true,
  ) {}

  toJSON(): unknown {
    return this.shown;
  }
}

/** A list under `key`, with its flag beside it. */
export function flagged(key: string, items: unknown[], reading: Reading): Dict {
  const places = reading.span && [...items.keys()];
  return { [key]: new List(items, reading, places), truncated: new Flag(reading.cut !== undefined, [reading]) };
}

/** Whether a node is an object of the data's own. */
export const isRecord = (node: unknown): node is Dict =>
  isObject(node) && !(node instanceof Hidden || node instanceof List || node instanceof Flag);

/** The items of a list of either kind, whether or not they are all there. */
export const itemsIn = (node: unknown) => (node instanceof List ? node.items : Array.isArray(node) ? node : undefined);

/** Maps a node's items or members. Bodies are never changed in place, so a node that comes out the same is shared. */
export function mapChildren(node: unknown, map: (child: unknown, key?: string) => unknown): unknown {
  if (typeof node !== "object" || node === null) return node;
  const items = itemsIn(node);
  if (items) {
    const mapped = items.map((item) => map(item));
    if (mapped.every((item, index) => item === items[index])) return node;
    return node instanceof List ? new List(mapped, node.reading, node.places) : mapped;
  }
  if (!isRecord(node)) return node;
  const entries = Object.keys(node).map((key) => [key, map(node[key], key)] as const);
  return entries.every(([key, member]) => member === node[key]) ? node : objectOf(entries);
}

/** The lists and flags in a body. */
export function readingsIn(body: unknown): { lists: List[]; flags: Flag[] } {
  const [lists, flags]: [List[], Flag[]] = [[], []];
  (function visit(node: unknown): void {
    if (typeof node !== "object" || node === null) return;
    if (node instanceof List) lists.push(node);
    if (node instanceof Flag) flags.push(node);
    const items = itemsIn(node);
    if (items) for (const item of items) visit(item);
    else if (isRecord(node)) for (const key in node) visit(node[key]);
  })(body);
  return { lists, flags };
}

/** Throws if a body has a cut list, and nothing that tells of it. */
export function refuseUnflagged(body: unknown): void {
  if (typeof body !== "object") return;
  const { lists, flags } = readingsIn(body);
  const told = new Set(flags.flatMap(({ readings }) => readings));
  const untold = lists.find(({ isCut, reading }) => isCut && !told.has(reading));
  if (untold) throw untold.refusal();
}

/** Applies `partial: true` to a body that has been read already. */
export function accepted(body: unknown): unknown {
  const readings = new Map<Reading, Reading>();
  const accept = (reading: Reading) => {
    if (!readings.has(reading)) readings.set(reading, { ...reading, isAccepted: true });
    return readings.get(reading) ?? reading;
  };
  return (function visit(node: unknown): unknown {
    if (node instanceof Flag) return new Flag(node.shown, node.readings.map(accept), node.isPlain);
    if (node instanceof List) return new List(node.items.map(visit), accept(node.reading), node.places);
    return mapChildren(node, visit);
  })(body);
}

/** A node as plain data, for a source to store. It throws unless all of it is there. */
export function usable(node: unknown, name?: Words): unknown {
  if (node instanceof Hidden) throw node.refusal(name);
  if (node instanceof List && node.isCut) throw node.refusal();
  if (node instanceof Flag) return node.shown;
  return mapChildren(node instanceof List ? node.items : node, (child) => usable(child, name));
}
