// The `confirm` of an entry or a step.

import type { SchemaObject } from "../schema/walk.js";
import type { Path } from "../util/json.js";
import { createChecker, type StepNames } from "./checker.js";
import type { CompileContext } from "./compiled-file.js";
import type { Confirm } from "./types.js";

/** `path` is that of the entry or the step. */
export function compileConfirm(
  ctx: CompileContext,
  path: Path,
  written: unknown,
  input: SchemaObject,
  steps?: StepNames,
): Confirm | undefined {
  const isShort = typeof written === "string";
  const { ask, unless } = isShort ? { ask: written, unless: undefined } : ((written ?? {}) as Partial<Confirm>);
  if (ask === undefined) return undefined;
  createChecker(ctx, [...path, "confirm"], input, steps).template(ask, isShort ? [] : ["ask"], "never");
  return unless ? { ask, unless } : { ask };
}
