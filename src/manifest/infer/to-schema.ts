// Writes a type as a canonical schema.

import { refTo } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { canonicalJson, type Dict, objectOf, omit, unique } from "../../util/json.js";
import { MASKED } from "../types.js";
import type { ValueType } from "./context.js";
import { ANY, BYTES, type Case, partsOf, type ScalarCase, type Type } from "./type.js";

const isScalar = (each: Case): each is ScalarCase => !["any", "array", "object"].includes(each.kind);
const typeKeyword = (kinds: string[]) => (kinds.length === 1 ? kinds[0] : kinds);

/** One schema for the scalars that may have any value of their kind, and one for those that list their values. */
function scalarSchemas(cases: ScalarCase[], isLoose: boolean): { free?: SchemaObject; listed?: SchemaObject } {
  const free = cases.filter(({ kind, values }) => !values || kind === "null");
  const has = (kind: string) => free.some((each) => each.kind === kind);
  const strings = free.filter(({ kind }) => kind === "string").map(({ keywords = {} }) => keywords);
  const keywords = unique(strings.map(canonicalJson)).length === 1 ? strings[0] : undefined;
  const isCovered = ({ kind }: ScalarCase) =>
    kind === "string"
      ? has(kind) && !keywords?.pattern && !keywords?.format
      : has(kind) || (kind === "integer" && has("number"));
  // A client gets these two as text, but code does not.
  const standsApart = ({ values }: ScalarCase) =>
    !isLoose && values?.some((value) => value === MASKED || value === BYTES);
  const listed = cases.filter((each) => each.values && (standsApart(each) || !isCovered(each)));
  const kindsOf = (some: ScalarCase[]) => {
    const kinds = unique(some.map(({ kind }) => kind)).sort((a, b) => Number(a === "null") - Number(b === "null"));
    return typeKeyword(kinds.filter((kind) => kind !== "integer" || !kinds.includes("number")));
  };
  const enumOf = (some: ScalarCase[]) => ({
    type: kindsOf(some),
    enum: unique(some.flatMap(({ values = [null] }) => values)),
  });
  if (listed.length > 0 && free.every(({ kind }) => kind === "null")) return { listed: enumOf([...listed, ...free]) };
  return {
    free: free.length > 0 ? { type: kindsOf(free), ...keywords } : undefined,
    listed: listed.length > 0 ? enumOf(listed) : undefined,
  };
}

/** With `isLoose`, objects allow further members, and lists may have any length. */
export function toSchema(whole: Type, isLoose = false): Pick<ValueType, "schema" | "root"> {
  /** A schema is repeated as it was written, if its references can all point into one set of definitions. */
  let borrowed: Dict<Schema> | undefined;
  function originOf(type: Type): Schema | undefined {
    const origin = isLoose && !type.cases.every(isScalar) ? undefined : type.origin;
    const $defs = origin?.root.$defs;
    borrowed ??= $defs;
    if (!origin || ($defs && $defs !== borrowed)) return undefined;
    return typeof origin.schema === "object" ? omit(origin.schema, ["$defs"]) : origin.schema;
  }

  // A part that is used twice becomes a definition, which ends recursion and keeps the size linear.
  const uses = new Map([[whole, 1]]);
  for (const type of uses.keys()) {
    if (originOf(type) !== undefined) continue;
    for (const part of type.cases.flatMap(partsOf)) uses.set(part, (uses.get(part) ?? 0) + 1);
  }
  const names = new Map<Type, string>();
  let count = 0;
  for (const [type, used] of uses) {
    if (used === 1 || !type.cases.some((each) => partsOf(each).length > 0)) continue;
    do count++;
    while (borrowed && `Part${count}` in borrowed);
    names.set(type, `Part${count}`);
  }

  function refer(type: Type): Schema {
    const name = names.get(type);
    return name ? { $ref: refTo(name) } : write(type);
  }

  function containerSchema(each: Case): SchemaObject[] {
    if (each.kind === "array") return [{ type: "array", items: refer(each.items) }];
    if (each.kind !== "object") return [];
    const { members, required, others, isListed } = each;
    const schema = {
      type: "object",
      properties: objectOf([...members].map(([name, member]) => [name, refer(member)])),
      ...(required.size > 0 && { required: [...required] }),
    };
    const saysNothing = others ? isListed || (others === ANY && members.size === 0) : isLoose;
    return [saysNothing ? schema : { ...schema, additionalProperties: others ? refer(others) : false }];
  }

  function write(type: Type): Schema {
    const written = originOf(type);
    if (written !== undefined) return written;
    const { cases, description } = type;
    const notes = description === undefined ? {} : { description };
    if (cases.length === 0) return false;
    if (cases.some(({ kind }) => kind === "any")) return notes;
    const { free, listed } = scalarSchemas(cases.filter(isScalar), isLoose);
    const containers = cases.flatMap(containerSchema);
    const [container] = containers;
    const branches =
      container && containers.length === 1 && free?.type === "null"
        ? [{ ...container, type: [String(container.type), "null"] }]
        : [...containers, ...(free ? [free] : [])];
    if (listed) branches.push(listed);
    return { ...(branches.length === 1 ? branches[0] : { anyOf: branches }), ...notes };
  }

  const schema = write(whole);
  const own = [...names].map(([type, name]) => [name, write(type)]);
  const $defs = own.length > 0 ? { ...borrowed, ...Object.fromEntries(own) } : borrowed;
  return { schema, root: $defs ? { $defs } : {} };
}
