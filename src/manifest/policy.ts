// Merges the policy keys that an entry gets from `server`, from its file's `defaults`, and from itself.

import { posix } from "node:path";
import { under } from "../util/diagnostic.js";
import { type Dict, mapValues, type Path, unique } from "../util/json.js";
import { toMilliseconds, toRate } from "../util/units.js";
import { addedArgumentKeys } from "./added-arguments.js";
import type { CompileContext } from "./compiled-file.js";
import { checkMaskFields, type Masks } from "./masks.js";
import { type AskedArgument, type Mask, type Policy, parseModule, readLimits } from "./types.js";

export interface WrittenPolicy {
  tags?: string[];
  scopes?: string[];
  middleware?: string[];
  mask?: Mask;
  rateLimit?: string;
  timeout?: string;
  limits?: Dict<string | number>;
}

/** Lists and masks add up, so that an entry cannot shed them. For any other key, the nearest value wins. */
export function policyOf(ctx: CompileContext, own: WrittenPolicy): { policy: Policy; masks: Masks } {
  const [scopes, middleware, mask] = ["scopes", "middleware", "mask"].map((key) => ctx.lookUp("server", key));
  const inherited = [{ scopes, middleware, mask }, ...ctx.defaults] as WrittenPolicy[];
  const layers = [...inherited, own];
  const sum = (key: "tags" | "scopes" | "middleware") =>
    layers.some((layer) => layer[key]) ? unique(layers.flatMap((layer) => layer[key] ?? [])) : undefined;
  const nearest = (key: "rateLimit" | "timeout") => layers.findLast((layer) => layer[key] !== undefined)?.[key];
  const [rate, timeout] = [nearest("rateLimit"), nearest("timeout")];
  const allMiddleware = sum("middleware");
  const limits = layers.map((layer) => layer.limits).filter(Boolean);
  return {
    policy: {
      tags: sum("tags"),
      scopes: sum("scopes"),
      middleware: allMiddleware && distinctModules(allMiddleware),
      rateLimit: rate === undefined ? undefined : toRate(rate),
      timeout: timeout === undefined ? undefined : toMilliseconds(timeout),
      limits: limits.length > 0 ? readLimits(Object.assign({}, ...limits)) : undefined,
    },
    masks: {
      inherited: inherited.flatMap((layer) => (layer.mask?.fields ? layer.mask : [])),
      own: own.mask?.fields && own.mask,
    },
  };
}

/** The keys that add an argument to a tool. The nearest value wins, and `false` is kept for an `include` to see. */
export function askedArguments(ctx: CompileContext, path: Path, own: Dict): Dict<AskedArgument> | undefined {
  const asked = mapValues(addedArgumentKeys(), (_, name) => {
    const layers = [ctx.lookUp("server", name), ...ctx.defaults.map((layer) => layer[name]), own[name]];
    const setting = layers.findLast((value) => value !== undefined);
    if (setting === undefined) return undefined;
    return { setting, place: name in own ? ctx.locate([...path, name], true) : undefined };
  });
  return Object.keys(asked).length > 0 ? asked : undefined;
}

/** Keeps the first spelling of each function, since `a.ts` and `./a.ts#default` are the same one. */
function distinctModules(references: string[]): string[] {
  const ids = references.map(parseModule).map(({ path, exported }) => `${posix.normalize(path)}#${exported}`);
  return references.filter((_, index) => ids.indexOf(ids[index] ?? "") === index);
}

/** Checks a section's mask, and records the modules of its middleware at the place where it names them. */
export function checkPolicy(ctx: CompileContext, path: Path, section: unknown): void {
  const { mask, middleware = [] } = (section ?? {}) as WrittenPolicy;
  if (mask) checkMaskFields(mask, under(ctx.report, ...path, "mask"));
  for (const [index, reference] of middleware.entries()) {
    const { path: file, exported } = parseModule(reference);
    ctx.dependOn([...path, "middleware", index], file, exported);
  }
}
