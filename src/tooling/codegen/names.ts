import type { Manifest } from "../../manifest/types.js";

export const capitalize = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

export function pascalCase(name: string): string {
  return name
    .split(/[^A-Za-z0-9]+/)
    .map(capitalize)
    .join("")
    .replace(/^(?=\d|$)/, "N");
}

/** A schema with one of these names is renamed. Adding to the list would rename a type that someone imports. */
const EXPORTS = `Tool Tools Resource Resources Prompt Prompts Step Steps Completion ResourceList Middleware
  Context HandlerContext SetupContext Env State Sources`.split(/\s+/);

/** Takes the name that is wanted if it is free, and otherwise the fallback, with a number if need be. */
export function claim(taken: Set<string>, wanted: string, fallback = `${wanted}Schema`): string {
  let name = taken.has(wanted) ? fallback : wanted;
  for (let count = 2; taken.has(name); count++) name = `${fallback}${count}`;
  taken.add(name);
  return name;
}

/** The name of each shared schema's type. Only a project with a record exports `Rows`. */
export function schemaTypeNames(schemas: Manifest["schemas"], hasRows: boolean): Map<string, string> {
  const taken = new Set(hasRows ? [...EXPORTS, "Rows"] : EXPORTS);
  return new Map(Object.keys(schemas).map((name) => [name, claim(taken, pascalCase(name))]));
}
