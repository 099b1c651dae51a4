// The wording of the errors for a value that does not fit the manifest format.

import type { Dict, Path } from "../util/json.js";
import { clip } from "../util/text.js";
import type { Shape } from "./shape.js";

export const NOUNS: Dict<string> = {
  string: "text",
  number: "a number",
  integer: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  null: "nothing",
};

export const isContainer = (value: unknown) => typeof value === "object" && value !== null;

export function nameOf(path: Path): string {
  const key = path.at(-1);
  if (key === undefined) return "a manifest";
  return typeof key === "number" ? `each item of ${nameOf(path.slice(0, -1))}` : `"${key}"`;
}

/** Opens the fix for a value that was meant to come from a variable. */
export const noReference = (given: unknown) =>
  typeof given === "string" && given.includes("${") ? "A reference cannot stand here. " : "";

export function outOfRange({ minimum, maximum, exclusiveMinimum }: Shape, value: number): string | undefined {
  if (minimum !== undefined && value < minimum) return `at least ${minimum}`;
  if (maximum !== undefined && value > maximum) return `at most ${maximum}`;
  return exclusiveMinimum !== undefined && value <= exclusiveMinimum ? `above ${exclusiveMinimum}` : undefined;
}

export function fixFor(path: Path, given: unknown, wanted: string, shape?: Shape): string {
  const key = path.at(-1);
  if (key === "required" && typeof given === "boolean") {
    return `List the name on the object that has the property: \`required: [${path.at(-2)}]\`.`;
  }
  if (key === "template" && typeof given === "string")
    return "Write the text under `text:`. Beside `file:`, `template: true` fills in the file.";
  if (path.at(-2) === "properties" && typeof given === "string")
    return `Write a schema: \`${key}: { type: ${given} }\`.`;
  if (path.length === 1 && Array.isArray(given) && wanted !== "text")
    return "Write each entry under its name, with no dash: `my_name:`.";
  if (Array.isArray(given) && typeof shape?.additionalProperties === "object")
    return "Write each under its name, with no dash: `my_name:`.";
  if (shape?.required && given !== null)
    return `Write \`${key}: { ${shape.required.map((name) => `${name}: …`).join(", ")} }\`.`;
  if (wanted === "a list" && typeof given === "string") return `Write \`[${clip(given, 40)}]\`.`;
  if (wanted === "text" && isContainer(given))
    return `${Array.isArray(given) ? "Give only one. " : ""}If it is text, put it in quotes.`;
  return `Give it ${wanted}.`;
}

const CONTROL_FLOW = ["if", "when", "condition", "for", "forEach", "foreach", "loop"];

/** The fix for an unknown key that is no misspelling. `owner` is a key beside it that has a key of this name. */
export function fixForKey(path: Path, isStep: boolean, owner?: string): string | undefined {
  const key = String(path.at(-1));
  if (key === "name" && path.length === 3) return "An entry's name is its key. Remove this line.";
  if (isStep && CONTROL_FLOW.includes(key)) return "Conditions and loops belong in a handler.";
  return owner && `Move it inside \`${owner}\`.`;
}
