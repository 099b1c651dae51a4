import type { Schema, SchemaObject } from "../../../../schema/walk.js";
import { canonicalJson, type Dict, mapValues, own } from "../../../../util/json.js";
import { type Control, controlOf, type ObjectControl, type UnionControl } from "./control.js";
import { PICKERS } from "./time.js";
import { blankRows, isDict, readJson, readNumber, Typed } from "./value.js";

// Matches values with controls: which control can show a value, and which value a control starts with.

export const isSame = (a: unknown, b: unknown) => !(b instanceof Typed) && canonicalJson(a) === canonicalJson(b);

/** Whether a control can show a value without changing it. */
export function canShow(root: SchemaObject, control: Control, value: unknown): boolean {
  if (value === undefined || (value === null && control.nullable)) return true;
  const read = value instanceof Typed ? value.read : undefined;
  switch (control.kind) {
    case "json":
      return true;
    case "text":
      // A text area turns a carriage return into a line feed.
      return typeof value === "string" && !value.includes("\r");
    case "time":
      return typeof value === "string" ? !/[\r\n]/.test(value) : !!read && read !== readJson && read !== readNumber;
    case "number":
      return typeof value === "number" || read === readNumber;
    case "choice":
      return control.choices.some((choice) => isSame(choice.value, value));
    case "list":
      return Array.isArray(value);
    case "object":
      return isDict(value);
    case "union":
      return branchOf(root, control, value) !== undefined;
  }
}

/** The properties that can have only one value, with that value. */
export function tagsOf(root: SchemaObject, { properties }: ObjectControl): Dict {
  return mapValues(properties, (schema) => {
    const control = controlOf(root, schema);
    return control.kind === "choice" && control.choices.length === 1 ? control.choices[0]?.value : undefined;
  });
}

/** The branch in which a list or an object was entered. The value alone cannot tell two that are alike. */
export const pickedBranches = new WeakMap<object, number>();

/** How well a control suits a value. Each member that it can show counts for it, and each other one against. */
function scoreOf(root: SchemaObject, control: Control, value: unknown): number {
  if (!canShow(root, control, value)) return -Infinity;
  const signOf = (schema: Schema, member: unknown) =>
    1 + Math.max(scoreOf(root, controlOf(root, schema), member), -100);
  const sum = (signs: number[]) => signs.reduce((total, sign) => total + sign, 0);
  if (control.kind === "list" && Array.isArray(value)) return sum(value.map((item) => signOf(control.items, item)));
  if (control.kind !== "object" || !isDict(value)) return control.kind === "json" ? -0.5 : 0;
  const fitting = Object.entries(control.properties).filter(([key]) => Object.hasOwn(value, key));
  return sum(fitting.map(([key, schema]) => signOf(schema, value[key])));
}

/** The index of the branch that was picked for a value, or else that suits it best. */
export function branchOf(root: SchemaObject, { branches }: UnionControl, value: unknown): number | undefined {
  if (value === undefined || value === null) return undefined;
  const scores = branches.map((branch) => scoreOf(root, controlOf(root, branch), value));
  const picked = typeof value === "object" ? pickedBranches.get(value) : undefined;
  if (picked !== undefined && (scores[picked] ?? -Infinity) > -Infinity) return picked;
  const best = Math.max(...scores);
  return best === -Infinity ? undefined : scores.indexOf(best);
}

/** An object as it is first shown: with the constants and the objects that it requires, and nothing else. */
export function opened(root: SchemaObject, control: ObjectControl, depth = 0): Dict {
  const tags = tagsOf(root, control);
  return mapValues(control.properties, (schema, key) => {
    if (!control.required.includes(key)) return undefined;
    const member = controlOf(root, schema);
    // A schema can require itself.
    const opens = member.kind === "object" && !member.nullable && depth < 4;
    return opens ? opened(root, member, depth + 1) : own(tags, key);
  });
}

/** A new row of a list of objects. */
export function blankRow(root: SchemaObject, control: ObjectControl): Dict {
  const row = opened(root, control);
  blankRows.add(row);
  return row;
}

/** The value that a whole form starts with. */
export function initial(root: SchemaObject): Dict {
  const control = controlOf(root, root);
  return control.kind === "object" ? opened(root, control) : {};
}

/** Carries a value over to an edited schema. It loses what had a field under the old one and has none now. */
export function carried(before: SchemaObject, after: SchemaObject, whole: unknown): unknown {
  function resolve(root: SchemaObject, control: Control, value: unknown): Control {
    const branch = control.kind === "union" && control.branches[branchOf(root, control, value) ?? -1];
    return branch ? resolve(root, controlOf(root, branch), value) : control;
  }
  function carry(was: Schema, is: Schema, value: unknown): unknown {
    const [from, to] = [controlOf(before, was), controlOf(after, is)];
    if (!canShow(after, to, value)) return canShow(before, from, value) ? undefined : value;
    const [old, now] = [resolve(before, from, value), resolve(after, to, value)];
    if (now.kind === "time" && value instanceof Typed) return new Typed(value.text, PICKERS[now.format].read);
    if (old.kind === "list" && now.kind === "list" && Array.isArray(value))
      return value.map((item) => carry(old.items, now.items, item));
    // Its rows may be unfinished, and one JSON box could not show those.
    if (old.kind === "list" && now.kind === "json") return undefined;
    if (old.kind !== "object" || !isDict(value)) return value;
    if (blankRows.has(value)) return now.kind === "object" ? blankRow(after, now) : undefined;
    const kept = mapValues(value, (item, key) => {
      const [wasMember, isMember] = [own(old.properties, key), now.kind === "object" && own(now.properties, key)];
      if (!wasMember) return item;
      return isMember ? carry(wasMember, isMember, item) : undefined;
    });
    return now.kind === "object" ? { ...opened(after, now), ...kept } : kept;
  }
  return carry(before, after, whole) ?? initial(after);
}
