// The border between values and an author's code, which sees plain JavaScript. What code gets is a copy, whose facts are
// found again, by identity, when any part of it comes back.

import { types } from "node:util";
import { ToolError } from "../../api/errors.js";
import { messageOf } from "../../util/errors.js";
import { type Dict, mapValues, objectOf } from "../../util/json.js";
import { base64Of, exactNumber, LongNumber } from "../../util/numbers.js";
import type { Call } from "../call.js";
import { runningLoan } from "../effects/frame.js";
import { Flag, Hidden, isRecord, itemsIn, List, type Reading } from "./facts.js";

/** What a copy stands for, beyond what it shows. */
interface Origin {
  hidden?: Hidden;
  /** For a list of a reading. `items` is the copy itself, or what its guard holds. */
  list?: { items: unknown[]; reading: Reading; places?: number[] };
  members?: Map<string, Hidden | Flag | LongNumber>;
  /** The order of an object's keys, if JavaScript has another. */
  order?: string[];
}

/** The keys are all objects that were made here. They outlive their call if code keeps them, as a cache does. */
const origins = new WeakMap<object, Origin>();

/** Bytes, which as text or JSON are base64. */
class Bytes extends Uint8Array {
  override toString(): string {
    return base64Of(this);
  }

  toJSON(): string {
    return base64Of(this);
  }
}

function placeholderFor(hidden: Hidden): object {
  const refuse = (): never => {
    throw hidden.refusal();
  };
  // `await` looks for a `then`, which is no use of the value.
  const get = (_: object, key: string | symbol) => (key === "then" ? undefined : refuse());
  const placeholder = new Proxy({ hidden: hidden.by }, { get, has: refuse, ownKeys: refuse, set: refuse });
  origins.set(placeholder, { hidden });
  return placeholder;
}

/** Lets code read a cut list from its start, as far as it was read, and do nothing else with it. */
function guard(items: unknown[], list: List): unknown[] {
  const refuse = (): never => {
    throw list.refusal();
  };
  const isRead = (index: unknown) => typeof index === "number" && index >= 0 && index < list.indexable;
  const methods: Record<string | symbol, unknown> = {
    __proto__: null,
    at: (index: number) => (isRead(index) ? items.at(index) : refuse()),
    slice: (start: number, end: number) => (isRead(start) && isRead(end - 1) ? items.slice(start, end) : refuse()),
    *[Symbol.iterator]() {
      yield* items;
      refuse();
    },
  };
  function get(_: unknown[], key: string | symbol): unknown {
    if (typeof key === "string" && /^\d+$/.test(key)) return isRead(Number(key)) ? items[Number(key)] : refuse();
    return methods[key] ?? (key === "then" || typeof key === "symbol" ? undefined : refuse());
  }
  return new Proxy(items, { get, ownKeys: refuse, set: refuse, deleteProperty: refuse });
}

const isPart = ({ cut, span }: Reading) => cut !== undefined || span?.from !== undefined;

const plainOf = (node: Flag | LongNumber) => (node instanceof Flag ? node.shown : String(node));

/** A copy in which the lists of these readings can be read to their end. */
function unguarded(copy: unknown, readings: Reading[]): unknown {
  if (typeof copy !== "object" || copy === null || copy instanceof Uint8Array) return copy;
  const { hidden, list } = origins.get(copy) ?? {};
  if (hidden || (list && !readings.includes(list.reading))) return copy;
  const open = list?.items ?? copy;
  const visit = (child: unknown) => unguarded(child, readings);
  return Array.isArray(open) ? open.map(visit) : mapValues(open as Dict, visit);
}

/** The loans of each call that have given out a placeholder. */
const watched = new WeakMap<Call, Set<Loan>>();

/** A write could depend on a comparison with a placeholder, and the end of the call would be too late to say so. */
export function refuseAfterHiddenRead(call: Call | undefined): void {
  if (!call) return;
  for (const loan of watched.get(call) ?? []) loan.refuseUnreturned("before a write");
  refuseAfterHiddenRead(call.parent);
}

/** What one run of some code has been given. */
export class Loan {
  /** The placeholders that it has read and not given back. A comparison with one cannot be caught in any other way. */
  #unreturned?: Map<object, Hidden>;
  #isClosed = false;

  constructor(private readonly call?: Call) {}

  /** A body for code to use. A long number is text, and what is hidden is a placeholder that refuses every use. */
  lend(node: unknown): unknown {
    if (typeof node !== "object" || node === null) return node;
    if (node instanceof Hidden) return this.#read(node);
    if (node instanceof Flag || node instanceof LongNumber) return plainOf(node);
    if (node instanceof Uint8Array) return new Bytes(node);
    const members: NonNullable<Origin["members"]> = new Map();
    const lendMember = (member: unknown, key: string | number) => {
      if (member instanceof Hidden || member instanceof Flag || member instanceof LongNumber)
        members.set(String(key), member);
      return member instanceof Hidden ? undefined : this.lend(member);
    };
    const items = itemsIn(node)?.map(lendMember);
    const copy: object =
      items ?? Object.fromEntries(Object.entries(node).map(([key, member]) => [key, lendMember(member, key)]));
    for (const [key, member] of members) {
      if (member instanceof Hidden) this.#hide(copy, key, member, members);
      // As JSON, for a log or a cache, a cut list is no less honest than it is for the client.
      else if (member instanceof Flag && member.readings.some(isPart) && !("toJSON" in copy)) {
        // The last page under a cursor is a part too, though nothing follows it.
        const flag = member.isPlain && !items && { [key]: true };
        Object.defineProperty(copy, "toJSON", {
          value: () => Object.assign(unguarded(copy, member.readings) as object, flag),
        });
      }
    }
    const isList = items && node instanceof List;
    const lent = isList && node.isCut ? guard(items, node) : copy;
    const order = types.isProxy(node) ? Object.keys(node) : undefined;
    // Without a guard, code may move the items.
    const list = isList ? { items, reading: node.reading, places: node.isCut ? node.places : undefined } : undefined;
    if (list || order || members.size > 0) origins.set(lent, { members, order, list });
    return lent;
  }

  /** Turns what code gives into a body, by JSON's rules, but with bytes, bigints, Maps and Sets too. */
  take(given: unknown): unknown {
    try {
      return this.#take(given, []);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      throw new ToolError(`The result cannot be written as JSON: it is circular, or too deep. ${messageOf(error)}.`);
    }
  }

  /** Call this when the code has returned, and its value has been taken. */
  close(): void {
    this.#isClosed = true;
    this.refuseUnreturned("and not returned");
  }

  refuseUnreturned(when: string): void {
    const [hidden] = this.#unreturned?.values() ?? [];
    if (hidden) throw hidden.refusal(`${hidden.name}, which was read ${when},`);
  }

  #read(hidden: Hidden): object {
    // Middleware may read what it has kept from an earlier call.
    const reader = this.#isClosed ? runningLoan() : this;
    const placeholder = placeholderFor(hidden);
    if (!(reader instanceof Loan)) return placeholder;
    reader.#unreturned = (reader.#unreturned ?? new Map()).set(placeholder, hidden);
    if (reader.call) watched.set(reader.call, (watched.get(reader.call) ?? new Set<Loan>()).add(reader));
    return placeholder;
  }

  #hide(copy: object, key: string, hidden: Hidden, members: Map<string, unknown>): void {
    const get = () => this.#read(hidden);
    const set = (value: unknown) => {
      members.delete(key);
      Object.defineProperty(copy, key, { value, writable: true });
    };
    Object.defineProperty(copy, key, { get, set });
  }

  /** `readings` gathers those of the lists that are met. */
  #take(given: unknown, readings: Reading[]): unknown {
    if (typeof given === "bigint") return exactNumber(String(given));
    if (typeof given === "number") return Number.isFinite(given) ? given : null;
    if (typeof given === "function" || typeof given === "symbol") return undefined;
    if (typeof given !== "object" || given === null) return given;
    const { hidden, list, members, order } = origins.get(given) ?? {};
    if (hidden) {
      this.#unreturned?.delete(given);
      return hidden;
    }
    if (given instanceof Uint8Array) return given;
    if (!members && "toJSON" in given && typeof given.toJSON === "function") {
      const json: unknown = given.toJSON();
      if (json !== given) return this.#take(json, readings);
    }
    if (given instanceof String || given instanceof Number || given instanceof Boolean) return given.valueOf();
    if (given instanceof Map)
      return this.#take(objectOf([...given].map(([key, item]) => [String(key), item])), readings);
    if (given instanceof Set) return this.#take([...given], readings);

    const holder = (list?.items ?? given) as Dict;
    const takeMember = (key: string | number) => {
      const lent = members?.get(String(key));
      if (lent instanceof Hidden && Object.getOwnPropertyDescriptor(holder, key)?.get) return lent;
      const member = holder[key];
      return lent && !(lent instanceof Hidden) && plainOf(lent) === member ? lent : this.#take(member, readings);
    };
    if (Array.isArray(holder)) {
      const items = Array.from({ length: holder.length }, (_, index) => takeMember(index) ?? null);
      if (list) readings.push(list.reading);
      return list ? new List(items, list.reading, list.places) : items;
    }
    const start = readings.length;
    const keys = order ? new Set([...order, ...Object.keys(holder)]) : Object.keys(holder);
    const entries = [...keys].map((key) => [key, takeMember(key)] as const);
    const record = objectOf(entries.filter(([, member]) => member !== undefined));
    // A boolean has no identity, so code that copies a flag says which it is by its name.
    if (readings.length > start && isRecord(record) && typeof record.truncated === "boolean") {
      const told = readings.slice(start).filter(({ cut }) => record.truncated || cut === undefined);
      record.truncated = new Flag(record.truncated, told);
    }
    return record;
  }
}
