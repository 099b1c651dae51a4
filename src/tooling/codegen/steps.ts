import type { Action, Entry, Manifest } from "../../manifest/types.js";
import { capitalize } from "./names.js";

/** An entry's key in `Steps`, as a string literal. A resource or a prompt may have the same name as a tool. */
export const stepsKey = ({ kind, name }: Entry) => JSON.stringify(kind === "tool" ? name : `${kind}:${name}`);

const VALUE_TYPES = { text: "unknown", row: "_.Row", rows: "_.ReadRows", changes: "_.WrittenRows" };

/** The type of a step's value, as far as the manifest tells. */
function valueType({ traits, select, callee }: Action): string {
  if (select) return "unknown";
  if (callee) return `_.Value<Tools[${JSON.stringify(callee.tool)}]>`;
  return traits.gives ? VALUE_TYPES[traits.gives] : "unknown";
}

function handlerSteps(entry: Entry): string {
  const input = `${capitalize(entry.kind)}s[${JSON.stringify(entry.name)}]["input"]`;
  let [members, earlier] = ["", ""];
  for (const [name, step] of Object.entries(entry.action.steps ?? {})) {
    const key = JSON.stringify(name);
    if (step.traits.runsCode) members += `${key}: {\ninput: ${input}\nsteps: {\n${earlier}}\n}\n`;
    earlier += `${key}: ${valueType(step)}\n`;
  }
  return members && `${stepsKey(entry)}: {\n${members}}\n`;
}

/** The members of the generated `Steps`. */
export const stepMembers = ({ entries }: Manifest) => entries.map(handlerSteps).join("");
