// Builds a program's argument list from the manifest's `run` and the input of a call.

import { ToolError } from "../../api/errors.js";
import { Fault } from "../../app/fault.js";
import {
  callersNameOf,
  isCallers,
  lookUp,
  nameOf,
  parseTemplate,
  type Reference,
  referencesOf,
  type Scope,
  type Template,
} from "../../manifest/template.js";
import { isObject, toList } from "../../util/json.js";
import { asText, clip } from "../../util/text.js";
import { forAuthor, joined, say } from "../../util/words.js";
import { assertInFolder } from "./folders.js";

/** Arguments that are used only when `when` is true, or equal to `is`. */
export interface Conditional {
  when: string;
  is?: string;
  use: string | string[];
}

/** An item of `run`: one argument, a group that is kept or dropped as a whole, or a conditional form of either. */
export type Argument = string | string[] | Conditional;

export const isConditional = (argument: Argument): argument is Conditional =>
  typeof argument === "object" && "when" in argument;

function isOn({ when, is }: Conditional, scope: Scope): boolean {
  const [reference] = referencesOf(parseTemplate(when));
  const value = reference && lookUp(reference, scope);
  if (is !== undefined) return value !== undefined && asText(value) === is;
  // An input can be declared a boolean. A variable, a claim or a program's output may have only text to say so.
  if (typeof value === "string" && reference?.path[0] !== "input") return !/^\s*(false|0)?\s*$/i.test(value);
  return Array.isArray(value) || isObject(value) ? Object.keys(value).length > 0 : Boolean(value);
}

export const wordsOf = (argument: Argument) => toList(isConditional(argument) ? argument.use : argument);

/** A group is dropped if a reference in it has no value. If a reference is a list, the group repeats for each item. */
export function buildArguments(written: Argument[], scope: Scope, allowDash: string[]): string[] {
  const args: string[] = [];
  let optionsHaveEnded = false;

  function addGroup(members: string[]): void {
    const templates = members.map(parseTemplate);
    const values = new Map(templates.flatMap(referencesOf).map((reference) => [reference, lookUp(reference, scope)]));
    if ([...values.values()].some((value) => value === undefined || value === null)) return;
    const lengths = new Set([...values.values()].filter(Array.isArray).map(({ length }) => length));
    if (lengths.size > 1) {
      const lists = [...values].filter(([, value]) => Array.isArray(value)).map(([list]) => callersNameOf(list));
      throw new Fault(
        say`The lists ${forAuthor(`in [${members.join(", ")}]`, joined(lists, " and "))} must be equally long.`,
      );
    }
    const [repeats = 1] = lengths;
    let isFirst = true;

    for (let index = 0; index < repeats; index++) {
      if ([...values.values()].some((value) => Array.isArray(value) && value[index] === null)) continue;
      const textOf = (reference: Reference, value = values.get(reference)) =>
        asText(Array.isArray(value) ? value[index] : value);
      for (const template of templates) {
        assertInFolder(template, textOf);
        const texts = template.map((part) => (typeof part === "string" ? part : textOf(part)));
        // An empty part leaves the start of the argument to the next one.
        const opening = template.slice(0, texts.findIndex(Boolean) + 1);
        const endsOptions = template.length === 1 && template[0] === "--";
        if (!endsOptions || isFirst) args.push(guarded(texts.join(""), opening));
        optionsHaveEnded ||= endsOptions;
      }
      isFirst = false;
    }
  }

  /** Stops a caller's value from being read as an option, unless it follows `--` or is listed in `allowDash`. */
  function guarded(argument: string, opening: Template): string {
    if (argument.includes("\0")) throw new ToolError("An argument cannot hold a NUL character.");
    if (!argument.startsWith("-") || optionsHaveEnded) return argument;
    const given = opening.filter(isCallers).find((reference) => !allowDash.includes(nameOf(reference)));
    if (!given) return argument;
    throw new Fault(
      say`${callersNameOf(given)}: got "${clip(argument, 60)}"; it cannot open with "-", because the program would read it as an option. Send another value.${forAuthor(" Only the server's author can allow this one, with allowDash.")}`,
    );
  }

  for (const argument of written) {
    if (!isConditional(argument) || isOn(argument, scope)) addGroup(wordsOf(argument));
  }
  return args;
}
