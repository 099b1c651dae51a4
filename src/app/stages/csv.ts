import type { MakeStage } from "../stage.js";

/** CSV is for a model to read, so another tool gets the data. */
export const csv: MakeStage = ({ entry, action, limits, isNested }, { redactor }) => {
  if (entry.as !== "csv" || action !== entry.action || isNested) return undefined;
  let library: typeof import("../results/csv.js") | undefined;
  return async (call, next) => {
    library ??= await import("../results/csv.js");
    const outcome = await next(call);
    if (!("value" in outcome)) return outcome;
    const page = call.paging && { hasCursor: outcome.withCursor !== undefined };
    return { ...outcome, value: library.csvValue(outcome.value, entry, call.uri, limits, redactor, page) };
  };
};
