// Has the JMESPath library work out the parts of a `select` that compute.

import { type compile, type JSONValue, TreeInterpreter } from "@jmespath-community/jmespath";
import { isObject, mapValues, objectOf } from "../../util/json.js";
import { base64Of, LongNumber } from "../../util/numbers.js";
import { Flag, Hidden, itemsIn, List, mapChildren } from "./facts.js";

export type Node = ReturnType<typeof compile>;
export type Variables = ReadonlyMap<string, unknown>;

const isUnusable = (node: unknown) => node instanceof Hidden || (node instanceof List && node.isCut);

/** Serves one evaluation. */
export class Calculator {
  /** What the library is given for a node, and the way back. A function such as `sort_by` returns its own input. */
  readonly #copies = new Map<object, unknown>();
  readonly #nodes = new Map<unknown, unknown>();

  constructor(private readonly root: unknown) {}

  readonly literal = (node: unknown): Node => ({ type: "Literal", value: this.#plain(node) as JSONValue });

  run(node: Node, current: unknown = null): unknown {
    const restore = (item: unknown): unknown => this.#nodes.get(item) ?? mapChildren(item, restore);
    return restore(TreeInterpreter.search(node, this.#plain(current) as JSONValue)) ?? null;
  }

  /** An `&expression` cannot see the root or the variables, so they go into it as literals. */
  close(reference: Node, variables: Variables): Node {
    const fill = (node: unknown, visible: Variables): unknown => {
      if (Array.isArray(node)) return node.map((child) => fill(child, visible));
      if (!isObject(node) || node.type === "Literal") return node;
      if (node.type === "Root") return this.literal(this.root);
      if (node.type === "Variable" && visible.has(String(node.name)))
        return this.literal(visible.get(String(node.name)));
      const rebound = Array.isArray(node.bindings) ? node.bindings.map(({ variable }) => variable) : [];
      const inner = new Map([...visible].filter(([name]) => !rebound.includes(name)));
      return mapValues(node, (child, key) => fill(child, key === "expression" ? inner : visible));
    };
    return fill(reference, variables) as Node;
  }

  /** Plain JSON, with text for bytes and long numbers. Reading a part that may not be computed on throws. */
  #plain(node: unknown): unknown {
    if (typeof node !== "object" || node === null) return node;
    if (node instanceof Hidden || (node instanceof List && node.isCut)) throw node.refusal();
    if (node instanceof Flag) return node.shown;
    if (node instanceof LongNumber) return String(node);
    if (node instanceof Uint8Array) return base64Of(node);
    const known = this.#copies.get(node);
    if (known) return known;
    const items = itemsIn(node);
    const copy = items ? [] : objectOf(Object.keys(node).map((key) => [key, null]));
    for (const [key, member] of Object.entries(items ?? node)) {
      const access = isUnusable(member) ? { get: () => this.#plain(member) } : { value: this.#plain(member) };
      Object.defineProperty(copy, key, { ...access, enumerable: true });
    }
    this.#copies.set(node, copy);
    this.#nodes.set(copy, node);
    return copy;
  }
}
