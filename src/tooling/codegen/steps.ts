import type { Action, Entry, Manifest } from "../../manifest/types.js";
import { capitalize } from "./names.js";
import type { Values } from "./values.js";

/** An entry's key in `Steps`, as a string literal. A resource or a prompt may have the same name as a tool. */
export const stepsKey = ({ kind, name }: Entry) => JSON.stringify(kind === "tool" ? name : `${kind}:${name}`);

const VALUE_TYPES = { text: "unknown", row: "_.Row", rows: "_.ReadRows", changes: "_.WrittenRows" };

/** The type of a step's value, as far as the manifest tells. */
function valueType({ traits, select, callee }: Action): string {
  if (select) return "unknown";
  if (callee) return `_.Value<Tools[${JSON.stringify(callee.tool)}]>`;
  return traits.gives ? VALUE_TYPES[traits.gives] : "unknown";
}

async function handlerSteps(entry: Entry, values: Values): Promise<string> {
  const input = `${capitalize(entry.kind)}s[${JSON.stringify(entry.name)}]["input"]`;
  let [members, earlier] = ["", ""];
  const steps = Object.entries(entry.action.steps ?? {});
  for (const [name, step] of steps.slice(0, steps.findLastIndex(([, { traits }]) => traits.runsCode) + 1)) {
    const key = JSON.stringify(name);
    if (step.traits.runsCode) members += `${key}: {\ninput: ${input}\nsteps: {\n${earlier}}\n}\n`;
    earlier += `${key}: ${(await values.ofStep(step, `${entry.name} ${name}`)) ?? valueType(step)}\n`;
  }
  return members && `${stepsKey(entry)}: {\n${members}}\n`;
}

/** The members of the generated `Steps`. */
export async function stepMembers({ entries }: Manifest, values: Values): Promise<string> {
  let members = "";
  for (const entry of entries) if (entry.action.steps) members += await handlerSteps(entry, values);
  return members;
}
