// Checks the arguments of a call against the input of its tool, as far as that can be known at load.

import { composition, keywordOf, memberSchemas, propertiesOf, requiredOf, typesOf } from "../schema/inspect.js";
import { invitesOtherKeys, misspellingFinder } from "../schema/misspellings.js";
import type { Schema, SchemaObject } from "../schema/walk.js";
import { own, toList } from "../util/json.js";
import { suggest } from "../util/text.js";
import type { Callee, Entry } from "./types.js";

type Fault = [message: string, hint: string];

const PASSED_ON = "Without `arguments`, this entry's input is passed on as it is. Write `arguments` under `call`.";

function unknownArgument(tool: string, given: string[], input: SchemaObject): Fault | undefined {
  const [properties, parts] = [propertiesOf(input), composition(input, input)];
  const isRefused = (name: string) => parts.some((part) => memberSchemas(part, name).includes(false));
  const unknown =
    given.find((name) => !Object.hasOwn(properties, name) && isRefused(name)) ??
    misspellingFinder(input)(Object.fromEntries(given.map((name) => [name, null])))[0]?.path[0];
  if (unknown === undefined) return undefined;
  const hint = suggest(String(unknown), Object.keys(properties), "It takes none.");
  return [`"${tool}" has no argument "${unknown}"`, hint];
}

function missingArgument(tool: string, given: string[], input: SchemaObject): Fault | undefined {
  const properties = propertiesOf(input);
  const missing = requiredOf(input, input).find(
    (name) => !given.includes(name) && keywordOf(input, properties[name] ?? true, "default") === undefined,
  );
  return missing === undefined ? undefined : [`"${tool}" needs the argument "${missing}"`, "Add it to `arguments`."];
}

/** The types that an argument may have under any branch of an input, or undefined if it may have all. */
function typesOfArgument(input: SchemaObject, name: string): string[] | undefined {
  const anyOf = composition(input, input).flatMap((part) => toList<Schema>(own(part.properties, name)));
  return anyOf.length > 0 ? typesOf(input, { anyOf }) : undefined;
}

function mistypedArgument(tool: string, passed: SchemaObject, input: SchemaObject): Fault | undefined {
  for (const name of Object.keys(propertiesOf(passed))) {
    const [given, wanted] = [typesOfArgument(passed, name), typesOfArgument(input, name)];
    // Text may be repaired into any other type.
    if (given?.length && wanted && !given.some((type) => type === "string" || wanted.includes(type)))
      return [`"${tool}" takes "${name}" as ${wanted[0] ?? "nothing"}, and is given ${given[0]}`, ""];
  }
  return undefined;
}

/** The message and the hint, if a call gives an argument that its tool refuses, or lacks one that it needs. */
export function argumentFault({ tool, arguments: given }: Callee, { input }: Entry): Fault | undefined {
  if (Array.isArray(given)) return unknownArgument(tool, given, input) ?? missingArgument(tool, given, input);
  const [names, parts] = [Object.keys(propertiesOf(given)), composition(given, given)];
  const mayHaveMore = invitesOtherKeys(parts) || parts.some((part) => part.patternProperties);
  const [message] =
    unknownArgument(tool, names, input) ??
    (mayHaveMore ? undefined : missingArgument(tool, names, input)) ??
    mistypedArgument(tool, given, input) ??
    [];
  return message === undefined ? undefined : [message, PASSED_ON];
}
