// Some clients remove defaults and bounds before their model sees a schema, so the description says them too.

import { BOUNDS as EVERY_BOUND } from "./describe.js";
import { mapSubschemas, type SchemaObject } from "./walk.js";

/** Codex drops every description from a larger input, so more words would only do harm. */
export const MOST_INPUT_BYTES = 5000;
const LONGEST_DEFAULT = 60;

/** Clients keep `minItems`, and a pattern is no plainer in a sentence. */
const { minItems: _kept, pattern: _unreadable, ...BOUNDS } = EVERY_BOUND;

/** The subschemas that describe a value which the caller sends. The others, such as `not` and `if`, only test one. */
const OF_VALUES: unknown[] = [
  ...["properties", "additionalProperties", "patternProperties", "items", "prefixItems"],
  ...["anyOf", "oneOf", "allOf", "$defs"],
];

function mentions(text: string, value: unknown): boolean {
  if (typeof value === "number") {
    const numbers = text.replace(/(?<=\d),(?=\d{3})/g, "").match(/\d+(\.\d+)?/g) ?? [];
    return numbers.map(Number).includes(Math.abs(value));
  }
  if (typeof value === "object") return Object.values(value ?? {}).every((member) => mentions(text, member));
  const words = (source: string) =>
    ` ${source
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim()} `;
  return words(String(value)).trim() ? words(text).includes(words(String(value))) : text.includes(String(value));
}

/** Whether a model needs no more words for a default or a bound: `text` has it, or it goes without saying. */
export function isTold(node: SchemaObject, keyword: string, text = String(node.description ?? "")): boolean {
  const value = node[keyword];
  if (keyword !== "default") {
    // A bound of 2^31 or more is that of a column's type, which nobody meets by accident.
    const isObvious = /^min[LP]/.test(keyword) ? Number(value) <= 1 : Math.abs(Number(value)) >= 2 ** 31 - 1;
    return isObvious || mentions(text, value);
  }
  // A long one is not worth its tokens twice, so any description will do.
  if (JSON.stringify(value).length > LONGEST_DEFAULT) return text.trim() !== "";
  if (["null", "false", '""', "[]", "{}"].includes(JSON.stringify(value))) return true;
  // The value may be there as a bound or as one of the choices.
  const hasOtherRole = node.enum !== undefined || Object.keys(BOUNDS).some((bound) => node[bound] === value);
  return mentions(text, value) && (!hasOtherRole || /default/i.test(text));
}

function sentencesFor(node: SchemaObject, text: string): string[] {
  const untold = (keyword: string) => keyword in node && !isTold(node, keyword, text);
  const isRange = untold("minimum") && untold("maximum");
  const phrases = Object.entries(BOUNDS)
    .filter(([keyword]) => untold(keyword) && !(isRange && /^m..imum$/.test(keyword)))
    .map(([keyword, phrase]) => phrase.replace("#", String(node[keyword])).replace(/( 1 \w+)s$/, "$1"));
  const bounds = [...(isRange ? [`${node.minimum} to ${node.maximum}`] : []), ...phrases].join(", ");
  const fallback = untold("default") ? JSON.stringify(node.default) : "";
  return [
    bounds && `${bounds.replace(/^a/, "A")}.`,
    fallback && fallback.length <= LONGEST_DEFAULT ? `Default ${fallback}.` : "",
  ].filter(Boolean);
}

/** `around` is the description of the same value, or of the list that it is in. */
function tell(schema: SchemaObject, around = ""): SchemaObject {
  const own = String(schema.description ?? "").trimEnd();
  const text = `${around}\n${own}`;
  const node = mapSubschemas(schema, (child, [keyword]) => {
    if (typeof child !== "object" || !OF_VALUES.includes(keyword)) return child;
    return tell(child, /Of$|^items$/.test(String(keyword)) ? text : "");
  });
  const sentences = sentencesFor(schema, text);
  if (sentences.length === 0) return node;
  // Other text may end in a URL or a pattern, which a full stop would change.
  const gap = own === "" ? "" : /[.!?]$/.test(own) ? " " : "\n";
  return { ...node, description: own + gap + sentences.join(" ") };
}

/** An advertised input whose descriptions give each default and bound that they did not already. */
export function withBoundsTold(input: SchemaObject): SchemaObject {
  const told = tell(input);
  return Buffer.byteLength(JSON.stringify(told)) > MOST_INPUT_BYTES ? input : told;
}
