// A tool in one line, for `list`. Its schema may be any server's, so nothing is assumed of its form.

import type { Tool } from "@modelcontextprotocol/client";
import { type Dict, isObject, toList, unique, valueAt } from "../util/json.js";
import { clip } from "../util/text.js";

const [MOST_CHOICES, MOST_LEVELS, VALUE_LENGTH] = [5, 4, 40];

const literal = (value: unknown) => clip(JSON.stringify(value), VALUE_LENGTH);

/** The alternatives of a schema's type, as TypeScript would write them. */
function typesOf(root: Dict, schema: unknown, level = 0): string[] {
  if (!isObject(schema) || level > MOST_LEVELS) return ["any"];
  const inner = (part: unknown) => typesOf(root, part, level + 1);
  const choices = "const" in schema ? [schema.const] : schema.enum;
  if (Array.isArray(choices)) {
    const rest = choices.length - MOST_CHOICES;
    return [...choices.slice(0, MOST_CHOICES).map(literal), ...(rest > 0 ? [`${rest} more`] : [])];
  }
  if (schema.type !== undefined) {
    return toList(schema.type).map((type) => {
      if (type !== "array") return String(type);
      const items = inner(schema.items);
      return items.length > 1 ? `(${items.join(" | ")})[]` : `${items[0] ?? "any"}[]`;
    });
  }
  if (typeof schema.$ref === "string") return inner(valueAt(root, schema.$ref.split("/").slice(1)));
  const branches = toList(schema.anyOf ?? schema.oneOf);
  if (branches.length > 0) return unique(branches.flatMap(inner));
  const typed = toList(schema.allOf).map(inner);
  return typed.find(([first]) => first !== "any") ?? ["any"];
}

export function signatureOf({ name, inputSchema }: Tool): string {
  const { properties = {}, required = [] } = inputSchema;
  const parameters = Object.entries(properties).map(([key, schema]) => {
    const fallback = isObject(schema) && "default" in schema ? ` = ${literal(schema.default)}` : "";
    return `${key}${required.includes(key) ? "" : "?"}: ${typesOf(inputSchema, schema).join(" | ")}${fallback}`;
  });
  return `${name}(${parameters.join(", ")})`;
}

/** What each hint means when it is true, and when it is false. */
const HINTS = {
  readOnlyHint: ["read-only", "writes"],
  destructiveHint: ["destructive", "not destructive"],
  idempotentHint: ["idempotent", "not idempotent"],
  openWorldHint: ["open-world", "closed-world"],
};

export function hintsOf({ annotations }: Tool): string[] {
  return Object.entries(HINTS).flatMap(([key, [yes, no]]) => {
    const hint = valueAt(annotations, [key]);
    return (typeof hint === "boolean" && (hint ? yes : no)) || [];
  });
}
