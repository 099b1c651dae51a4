import type { Context } from "../api/context.js";
import type { Binding } from "../app/binding.js";
import { CallContext } from "../app/context.js";
import { returnedValue } from "../app/value/returned.js";
import { modulePath } from "../manifest/shape.js";
import { parseModule } from "../manifest/types.js";
import { propertiesOf } from "../schema/inspect.js";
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
    const { kind, output } = bound.entry;
    const declared = output && propertiesOf(output);
    return async (input, context, call) => {
      const given = await run(input, context);
      // It has done its work, even if its value cannot be used.
      call.hasRun = true;
      return returnedValue(given, CallContext.loanOf(context), bound.isStep ? "tool" : kind, declared);
    };
  },
};
