import { isObject } from "../../util/json.js";
import type { CompileContext, Include } from "../compiled-file.js";
import { askedArguments, policyOf } from "../policy.js";

export function includesIn(ctx: CompileContext): Include[] {
  const items = (ctx.data.include ?? []) as (string | { from?: string; only?: string[] })[];
  return items.flatMap((item, index) => {
    const at = ["include", index];
    const { from, only } = typeof item === "string" ? { from: item, only: undefined } : (item ?? {});
    if (from === undefined || ctx.isMalformed(at)) return [];
    const { policy, masks } = policyOf(ctx, {});
    return {
      from,
      place: ctx.locate(isObject(item) ? [...at, "from"] : at),
      only: only?.map((name, position) => ({ name, place: ctx.locate([...at, "only", position]) })),
      policy,
      masks: masks.inherited,
      asked: askedArguments(ctx, at, {}),
    };
  });
}
