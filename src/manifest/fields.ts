// What the key `fields` adds to a tool's schemas. `app/value/fields.ts` does the work.

import type { SchemaObject } from "../schema/walk.js";
import { unique } from "../util/json.js";
import { suggest } from "../util/text.js";
import { ALL_FIELDS, type Fields, writtenFields } from "./fields-setting.js";
import type { Items } from "./infer/items.js";
import { flag, listOf, matching, record, text } from "./shape.js";
import type { AddedArgument, Refusal } from "./syntax.js";
import type { Entry } from "./types.js";

const names = (description?: string) => ({ ...listOf(text(), description), minItems: 1 });

const NO_KEYS: Refusal = ["it gives no objects", "Remove this key, or give the path of its items as `list`."];
const NO_PLACE: Refusal = ["its output does not say where its items are", "Give their path as `list`."];

function schemaOf({ path = [], choices, default: usual }: Fields): SchemaObject {
  const what = path.length > 0 ? `each item of ${path.join(".")}` : "each item";
  const otherwise = usual ? `Default: ${usual.join(", ")}. "${ALL_FIELDS}" gives all.` : "Default: all.";
  return {
    type: "array",
    items: { type: "string", ...(choices && { enum: usual ? unique([...choices, ALL_FIELDS]) : choices }) },
    description: `The keys to keep of ${what}, for a smaller result. ${otherwise}`,
    ...(usual && { default: usual }),
  };
}

/** Inherited names may be meant for other tools, so only a tool's own must all be there. */
function defaultOf(entry: Entry, usual?: string[], choices?: string[]): { names?: string[]; refusal?: Refusal } {
  const known = usual?.filter((name) => choices?.includes(name) ?? true) ?? [];
  const unknown = entry.asked?.fields?.place && usual?.find((name) => !known.includes(name));
  if (unknown !== undefined) return { refusal: [`its items have no "${unknown}"`, suggest(unknown, choices ?? [])] };
  return { names: known.length > 0 ? unique(known) : undefined };
}

export const fieldsArgument: AddedArgument = {
  shape: {
    description:
      "Gives a read-only tool a `fields` argument, with which a caller picks the keys of each row or item. A list names those that they get by default.",
    anyOf: [
      flag(),
      names(),
      record({
        default: names("The keys that a caller gets unless they ask for others. Default all."),
        choices: names("The keys that an item can have, where no `output`, `select` or recorded type tells."),
        list: matching(
          "^[^.]+(\\.[^.]+)*$",
          "keys with dots between them, such as data or page.values",
          "Where the items are in the value, if not at its top, in `rows` or `items`, or beside `truncated`.",
        ),
      }),
    ],
  },

  async add(entry, setting, load) {
    const { action, output } = entry;
    if (action.traits.gives === "text" && action.select === undefined && !entry.middleware) return { refusal: NO_KEYS };
    const written = writtenFields(setting);
    if (load.hasErrors) return { schema: schemaOf(written), setting: written };
    // An import's choices are those of the reply, which its author may have reshaped since.
    const isTold = written.choices && !output && action.select === undefined;
    const types = isTold ? undefined : await import("./infer/items.js");
    const items: Items = (await types?.itemsOfTool(entry, written.path, load)) ?? {};
    if (items.isKeyless) return { refusal: NO_KEYS };
    const [path, choices] = [written.path ?? items.path, items.names ?? (written.choices && unique(written.choices))];
    if (output && !path) return { refusal: NO_PLACE };
    const { names, refusal } = defaultOf(entry, written.default, choices);
    if (refusal) return { refusal };
    if (output && path) (await import("./infer/output.js")).loosenOutput(entry, output, path);
    const fields: Fields = { path, choices, default: names };
    return { schema: schemaOf(fields), setting: fields };
  },
};
