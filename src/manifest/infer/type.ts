// The form in which types are worked on: a union of simple cases. Its parts are made on demand, so a recursive or very
// large schema costs only as much as is looked at.

import { typeOf } from "../../schema/inspect.js";
import type { SchemaObject } from "../../schema/walk.js";
import { isObject, unique } from "../../util/json.js";
import { MASKED } from "../types.js";
import type { ValueType } from "./context.js";

export interface Type {
  readonly cases: Case[];
  /** The schema that it was read from, which may say more than the cases do. */
  origin?: ValueType;
  description?: string;
}

export type Case = (AnyCase | ScalarCase | ListCase | ObjectCase) & { isFromDocument?: boolean };

/** Why a type is unknown, and what the author can do about it. */
export interface Cause {
  message: string;
  hint: string;
}

/** With a cause, nobody has said what the value is. Without one, it is known to be any JSON. */
interface AnyCase {
  kind: "any";
  cause?: Cause;
}

export interface ScalarCase {
  kind: "null" | "boolean" | "integer" | "number" | "string";
  values?: unknown[];
  /** What else is known of a string, such as its `pattern`. */
  keywords?: SchemaObject;
}

interface ListCase {
  kind: "array";
  items: Type;
}

export interface ObjectCase {
  kind: "object";
  members: Map<string, Type>;
  required: Set<string>;
  /** The type of any other member. Without it, there are none. */
  others?: Type;
  /** Set if other members are possible, but nothing tells of any: a name that is not listed is likely a mistake. */
  isListed?: boolean;
}

export const only = (...cases: Case[]): Type => ({ cases });

export function deferred(make: () => Case[]): Type {
  let cases: Case[] | undefined;
  return {
    get cases() {
      cases ??= make();
      return cases;
    },
  };
}

export const NEVER = only();
export const ANY = only({ kind: "any" });
export const NULL = only({ kind: "null" });
export const BOOLEAN = only({ kind: "boolean" });
export const INTEGER = only({ kind: "integer" });
export const NUMBER = only({ kind: "number" });
export const STRING = only({ kind: "string" });
export const PLACEHOLDER = only({ kind: "string", values: [MASKED] });

/** The value that stands for bytes, in the types that are worked out for code. */
export const BYTES = "\0bytes";

export const unknown = (cause: Cause) => only({ kind: "any", cause });
export const listOf = (items: Type) => only({ kind: "array", items });

export function recordOf(members: [string, Type][]): Type {
  return only({ kind: "object", members: new Map(members), required: new Set(members.map(([name]) => name)) });
}

export function union(...types: Type[]): Type {
  const [first = NEVER, ...rest] = unique(types).filter((type) => type !== NEVER);
  if (rest.length === 0) return first;
  return { cases: unique([first, ...rest].flatMap(({ cases }) => cases)), description: first.description };
}

/** The union of what each case becomes. What may be anything stays so. */
export const mapCases = (type: Type, map: (each: Exclude<Case, AnyCase>) => Type): Type =>
  union(...type.cases.map((each) => (each.kind === "any" ? only(each) : map(each))));

export function filterCases(type: Type, keep: (each: Case) => boolean): Type {
  return type.cases.every(keep) ? type : { cases: type.cases.filter(keep), description: type.description };
}

export const mayBe = (type: Type, kind: Case["kind"]) => type.cases.some((each) => [kind, "any"].includes(each.kind));

export const itemsOf = (type: Type) => mapCases(type, (each) => (each.kind === "array" ? each.items : NEVER));

export const valuesOf = ({ members, others = NEVER }: ObjectCase) => union(...members.values(), others);

export function typeOfValue(value: unknown, typeOfPart: (part: unknown) => Type = typeOfValue): Type {
  if (Array.isArray(value)) return listOf(union(...value.map((item) => typeOfPart(item))));
  if (isObject(value)) return recordOf(Object.entries(value).map(([name, member]) => [name, typeOfPart(member)]));
  return value === null ? NULL : only({ kind: typeOf(value) as ScalarCase["kind"], values: [value] });
}

export function partsOf(each: Case): Type[] {
  if (each.kind === "array") return [each.items];
  return each.kind === "object" ? [...each.members.values(), ...(each.others ? [each.others] : [])] : [];
}

/** Why some part of a type is unknown, if one is. */
export function causeIn(type: Type): Cause | undefined {
  const seen = new Set([type]);
  for (const { cases } of seen) {
    for (const each of cases) {
      if (each.isFromDocument) return FROM_DOCUMENT;
      if (each.kind === "any" && each.cause) return each.cause;
      for (const part of partsOf(each)) seen.add(part);
    }
  }
  return undefined;
}

export const FROM_DOCUMENT: Cause = {
  message: "only the API knows what it sends, and a reply may differ from its document",
  hint: "Write the schema, or leave `output` out.",
};

const NOUNS = {
  any: "anything",
  null: "null",
  boolean: "a boolean",
  integer: "an integer",
  number: "a number",
  string: "text",
  array: "a list",
  object: "an object",
};

export const describeCases = (cases: Case[]) => unique(cases.map(({ kind }) => NOUNS[kind])).join(" or ") || "nothing";
