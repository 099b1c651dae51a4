import type { Context } from "../api/context.js";
import type { Binding } from "../app/binding.js";
import { modulePath } from "../manifest/shape.js";
import { parseModule } from "../manifest/types.js";
import type { Dict } from "../util/json.js";

export const handler: Binding<string> = {
  key: "handler",
  shape: modulePath("A module whose default export is called, or the export named after #."),

  check(reference, checker) {
    const { path, exported } = parseModule(reference);
    checker.dependOn(path, exported);
  },

  traits: (module) => ({ runsCode: true, module }),

  async bind(reference, bound) {
    const run = (await bound.importHandler(reference)) as (input: Dict, context: Context) => unknown;
    return (input, context) => run(input, context);
  },
};
