// Settles which masks apply to an action, and reports those that cannot work.

import { Validator } from "../schema/validator.js";
import { type SchemaObject, walk } from "../schema/walk.js";
import type { Report } from "../util/diagnostic.js";
import { KEYLESS } from "./syntax.js";
import type { Traits } from "./traits.js";
import { type Action, MASKED, type Mask, maskedFields } from "./types.js";

export interface Masks {
  inherited: Mask[];
  own?: Mask;
}

const DEFEATS_MASK = {
  message: "a caller's own statement could get past the mask with an alias",
  hint: "Move the entry away from the mask, and give it a database user who cannot read those columns.",
};

/** `report` is at the binding's key. */
export function masksFor(
  { verbatim, gives, adHoc }: Traits,
  { inherited, own }: Masks,
  isStep: boolean,
  report: Report,
): Pick<Action, "masks" | "mayBeText"> {
  // A step's own text can hold only the input, and values that have been masked already.
  if (isStep && verbatim === "text") return {};
  // A file may hold anything, so it is masked as far as it is JSON.
  const masks = [...(verbatim === "text" ? [] : inherited), ...(own ? [own] : [])];
  if (masks.length === 0) return {};
  const fault = adHoc ? DEFEATS_MASK : gives === "text" && KEYLESS;
  if (!fault) return verbatim && !own ? { masks, mayBeText: true } : { masks };
  report([], { code: "bad-mask", ...fault, atKey: true });
  return {};
}

/** Warns of a field that was written as a path or as a list, unless its last name is masked too. */
export function checkMaskFields({ fields = [] }: Partial<Mask>, report: Report): void {
  for (const [index, field] of fields.entries()) {
    const last = field.split(/[.,]/).at(-1)?.trim() ?? "";
    if (last === "" || fields.includes(last)) continue;
    const message = `"${field}" masks only a key that has this whole name`;
    const hint = `A field is one key, which is found at any depth. Add "${last}" as an item of its own.`;
    report(["fields", index], { code: "bad-mask", severity: "warning", message, hint });
  }
}

/** The entry's value has a key for each step, so its mask would hide the whole value of such a step. */
export function checkStepName(name: string, { inherited, own }: Masks, report: Report): void {
  if (!maskedFields([...inherited, ...(own ? [own] : [])]).has(name.toLowerCase())) return;
  const message = `the step "${name}" has the name of a masked field, so its whole value is masked`;
  report([], { code: "bad-mask", severity: "warning", message, hint: "Rename the step.", atKey: true });
}

/** Reports each property of `output` that a mask would fill with a value that it forbids. */
export function checkMaskedOutput(output: SchemaObject, masks: Mask[], report: Report): void {
  const fields = maskedFields(masks);
  const validator = new Validator(output);
  const forbidding = new Set<string>();
  walk(output, ({ properties = {} }) => {
    for (const [name, schema] of Object.entries(properties))
      if (schema !== false && fields.has(name.toLowerCase()) && !validator.accepts(schema, MASKED))
        forbidding.add(name);
  });
  for (const name of forbidding) {
    const message = `"${name}" is masked, but the output does not allow it to be "${MASKED}"`;
    const hint = `Make it a plain string, or write \`anyOf: [{ … }, { const: "${MASKED}" }]\`.`;
    report([], { code: "bad-mask", message, hint, atKey: true });
  }
}
