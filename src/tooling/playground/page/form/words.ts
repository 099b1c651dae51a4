import type { SchemaObject } from "../../../../schema/walk.js";
import { toList } from "../../../../util/json.js";
import { type Control, controlOf, type UnionControl } from "./control.js";
import { tagsOf } from "./fit.js";

// What the form says of a schema.

function range(least: unknown, most: unknown, unit?: string): string | undefined {
  const count = (number: unknown) => (unit ? `${number} ${unit}${number === 1 ? "" : "s"}` : String(number));
  if (least !== undefined && most !== undefined) return least === most ? count(most) : `${least} to ${count(most)}`;
  return least !== undefined ? `at least ${count(least)}` : most !== undefined ? `at most ${count(most)}` : undefined;
}

export function boundsOf(schema: SchemaObject): string[] {
  const { exclusiveMinimum, exclusiveMaximum, multipleOf, pattern, uniqueItems } = schema;
  return [
    exclusiveMinimum !== undefined && `over ${exclusiveMinimum}`,
    range(schema.minimum, schema.maximum),
    exclusiveMaximum !== undefined && `under ${exclusiveMaximum}`,
    multipleOf !== undefined && `a multiple of ${multipleOf}`,
    range(schema.minLength, schema.maxLength, "character"),
    pattern !== undefined && `matches ${pattern}`,
    range(schema.minItems, schema.maxItems, "item"),
    uniqueItems === true && "no repeats",
    range(schema.minProperties, schema.maxProperties, "key"),
  ].filter((bound) => typeof bound === "string");
}

function describe(root: SchemaObject, control: Control, shared: string[], depth = 0): string {
  const { title, type, format } = control.schema;
  if (control.kind === "choice") return title ?? control.choices.map(({ value }) => JSON.stringify(value)).join(", ");
  // A list can hold itself.
  if (control.kind === "list" && depth < 3)
    return title ?? `array of ${describe(root, controlOf(root, control.items), [], depth + 1)}`;
  if (control.kind !== "object") return title ?? format ?? (toList(type).join(" or ") || "any value");
  const tags = Object.entries(tagsOf(root, control)).filter(([, tag]) => tag !== undefined);
  const keys = Object.keys(control.properties).filter((key) => !shared.includes(key));
  const named = tags.map(([key, tag]) => `${key}: ${typeof tag === "string" ? tag : JSON.stringify(tag)}`).join(", ");
  return title ? title + (named && ` (${named})`) : named || `{ ${keys.join(", ")} }`;
}

/** A name for each branch. Those that would be alike get their bounds, and then their numbers. */
export function branchNames(root: SchemaObject, { branches, shared }: UnionControl): string[] {
  const controls = branches.map((branch) => controlOf(root, branch));
  const apart = (names: string[], more: (index: number) => string) =>
    names.map((name, index) =>
      names.indexOf(name) === names.lastIndexOf(name) || !more(index) ? name : `${name} (${more(index)})`,
    );
  const names = controls.map((control) => describe(root, control, shared));
  const bounded = apart(names, (index) => boundsOf(controls[index]?.schema ?? {}).join(", "));
  return apart(bounded, (index) => `kind ${index + 1}`);
}
