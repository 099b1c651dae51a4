import type { Binding } from "../app/binding.js";
import { mapOf, matching, text } from "../manifest/shape.js";
import { KINDS } from "../manifest/types.js";
import type { Dict } from "../util/json.js";

export const steps: Binding<Dict<Dict>> = {
  key: "steps",
  // A step, a `complete` and a `list` cannot have steps of their own.
  kinds: [...KINDS],
  shape: mapOf(
    { $ref: "#/$defs/action" },
    "Bindings to run in order, by name. Each can refer to those above it as ${steps.name}.",
    matching("^[A-Za-z_][\\w-]*$", "letters, digits, _ or -, not opening with a digit"),
  ),

  beside: {
    keys: { transaction: text("A sql source whose steps are one transaction, which any step's failure rolls back.") },
    sourceKey: "transaction",
    check({ transaction }, checker) {
      if (typeof transaction === "string") checker.source(transaction, "sql", "transaction");
    },
  },

  check(spec, checker) {
    if (Object.keys(spec).length === 0)
      checker.report([], { code: "bad-value", message: "steps is empty", hint: "Give at least one step." });
  },
  stepsOf: (spec) => spec,
  typeOf: async (_spec, { typeOfReference }) => typeOfReference({ path: ["steps"], text: "${steps}" }),

  bind: async (_spec, bound) => (await import("./steps/run.js")).stepsHandler(bound),
};
