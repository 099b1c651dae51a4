import { type Binding, scopeOf } from "../app/binding.js";
import { data } from "../app/value/value.js";
import { anything, flag, mapOf, record, text } from "../manifest/shape.js";
import { compileData } from "../manifest/template.js";
import type { Dict } from "../util/json.js";

export const call: Binding<{ tool: string; arguments?: Dict; partial?: boolean }> = {
  key: "call",
  shape: record(
    {
      tool: text("A tool of this server. It may be `internal`."),
      arguments: mapOf(anything(), "The arguments for that tool. Default: this entry's input."),
      partial: flag("Lets a `select` or a step work on a list that the tool has cut short."),
    },
    "Calls another tool as the same caller, and gives its value.",
    ["tool"],
  ),

  check: (spec, checker) => checker.data(spec.arguments, ["arguments"], "whole"),
  calleeOf: (spec) => spec,
  typeOf: async ({ tool }, { typeOfTool }) => typeOfTool(tool),

  bind(spec, { callTool }) {
    const fill = spec.arguments && compileData(spec.arguments);
    return async (input, context, call) =>
      data(
        await callTool(call, spec.tool, fill ? fill(scopeOf(input, context, call)) : input, {
          partial: spec.partial,
          paging: call.paging,
        }),
      );
  },
};
