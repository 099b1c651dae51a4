import type { Reference } from "../../manifest/template.js";
import { composition, schemasAt } from "../../schema/inspect.js";
import type { SchemaObject } from "../../schema/walk.js";

/** The indexes of the parameters that `input` declares as `format: date-time`. */
export function instantsAmong(parameters: Reference[], input: SchemaObject): number[] {
  return parameters.flatMap(({ path: [scope, ...keys] }, index) => {
    if (scope !== "input") return [];
    let nodes = composition(input, input);
    for (const key of keys) {
      const isItem = /^\d+$/.test(key) && nodes.some((node) => node.items ?? node.prefixItems);
      nodes = composition(input, ...schemasAt(nodes, isItem ? Number(key) : key));
    }
    return nodes.some((node) => node.format === "date-time") ? [index] : [];
  });
}
