// Compiles the bindings of an entry: its main one, its steps, and those under `complete` and `list`.

import { propertiesOf } from "../schema/inspect.js";
import type { SchemaObject } from "../schema/walk.js";
import { under } from "../util/diagnostic.js";
import { type Dict, mapValues, type Path, pick } from "../util/json.js";
import { suggest } from "../util/text.js";
import { createChecker, type StepNames } from "./checker.js";
import { type CompileContext, templateKey } from "./compiled-file.js";
import { compileConfirm } from "./confirm.js";
import { checkStepName, type Masks, masksFor } from "./masks.js";
import { bindingsFor, traitsOf } from "./syntax.js";
import { referencesIn, stringsIn } from "./template.js";
import type { Traits } from "./traits.js";
import { type Action, actionsOf, type Entry, hasHints, type Kind } from "./types.js";

const COMPLETION_INPUT: SchemaObject = {
  required: ["value", "arguments"],
  properties: { value: { type: "string" }, arguments: { type: "object" } },
};

/** What an action is compiled against. */
interface ActionContext {
  /** The entry's kind. It is set only for the main action, since a binding that has `kinds` can be nothing else. */
  kind?: Kind;
  input: SchemaObject;
  masks: Masks;
  /** Set for a step. */
  steps?: StepNames;
}

export function compileAction(ctx: CompileContext, path: Path, written: Dict, within: ActionContext): Action {
  const { kind, input, masks, steps } = within;
  const [binding, ...others] = ctx.bindings.filter(({ key }) => key in written || ctx.isMalformed([...path, key]));
  if (!binding) {
    const keys = bindingsFor(ctx, kind).map(({ key }) => key);
    const message = `"${path.at(-1)}" has no binding, so nothing would run`;
    ctx.report(path, { code: "no-binding", message, hint: `Add one of: ${keys.join(", ")}.`, atKey: true });
    return { binding: "", spec: null, traits: {} };
  }
  for (const { key } of others) {
    const message = `"${path.at(-1)}" has both ${binding.key} and ${key}`;
    const hint = kind || steps ? "Keep one, or run them in order under `steps`, one to a step." : "Keep one.";
    ctx.report([...path, key], { code: "two-bindings", message, hint, atKey: true });
    // This binding is not checked, so its templates would otherwise be reported as plain text.
    for (const [text] of stringsIn(written[key], [])) ctx.templates.add(templateKey([...path, key], text));
  }
  for (const { key: owner, beside } of ctx.bindings.filter((other) => other !== binding)) {
    for (const key of Object.keys(beside?.keys ?? {}).filter((name) => name in written)) {
      const [message, hint] = [`"${key}" goes only with ${owner}`, `Remove it, or use \`${owner}\`.`];
      ctx.report([...path, key], { code: "unknown-key", message, hint, atKey: true });
    }
  }
  const at = [...path, binding.key];
  const action: Action = {
    binding: binding.key,
    spec: written[binding.key],
    traits: traitsOf(binding, written[binding.key]),
    select: written.select as string | undefined,
  };
  const stepNames = ctx.isMalformed(at) ? undefined : binding.stepsOf && Object.keys(binding.stepsOf(action.spec));
  if (action.select !== undefined) ctx.checkSelect([...path, "select"], action.select, { input, stepNames });
  if (ctx.isMalformed(at)) return action;

  const checker = createChecker(ctx, at, input, steps);
  action.beside = binding.beside && pick(written, Object.keys(binding.beside.keys));
  const spec = binding.expand?.(action.spec, checker, action.beside ?? {}) ?? action.spec;
  if (spec !== action.spec) Object.assign(action, { spec, traits: traitsOf(binding, spec) });
  binding.check(spec, checker);
  Object.assign(action, masksFor(action.traits, masks, steps !== undefined, under(ctx.report, ...at)));
  action.isReadOnly = steps && action.traits.readOnly;
  binding.beside?.check?.(written, createChecker(ctx, path, input));
  action.steps = binding.stepsOf && compileSteps(ctx, at, binding.stepsOf(spec), within);
  const callee = binding.calleeOf?.(spec);
  action.callee = callee && {
    tool: callee.tool,
    arguments: callee.arguments ? Object.keys(callee.arguments) : input,
    place: ctx.locate([...at, "tool"]),
  };
  return action;
}

function compileSteps(ctx: CompileContext, path: Path, written: Dict<Dict>, { input, masks }: ActionContext) {
  const all = Object.keys(written);
  return mapValues(written, (step, name) => {
    checkStepName(name, masks, under(ctx.report, ...path, name));
    const steps = { all, earlier: all.slice(0, all.indexOf(name)) };
    const action = compileAction(ctx, [...path, name], step, { input, masks, steps });
    return { ...action, confirm: compileConfirm(ctx, [...path, name], step.confirm, input, steps) };
  });
}

export function compileCompletions(
  ctx: CompileContext,
  path: Path,
  written: Dict<Dict>,
  { input, masks }: ActionContext,
): Dict<Action> {
  const names = Object.keys(propertiesOf(input));
  return mapValues(written, (action, argument) => {
    const at = [...path, "complete", argument];
    if (!names.includes(argument)) {
      ctx.report(at, {
        code: "unknown-key",
        message: `there is no argument "${argument}"`,
        hint: suggest(argument, names),
        atKey: true,
      });
    }
    return compileAction(ctx, at, action, { input: COMPLETION_INPUT, masks });
  });
}

/**
 * A tool's annotations. Hints are inferred from its binding only if the author gave none, since they could contradict
 * the author's.
 */
export function annotationsOf({ readOnly, idempotent }: Traits, written?: Dict): Dict | undefined {
  if (hasHints(written)) return written;
  if (readOnly) return { ...written, readOnlyHint: true };
  return idempotent ? { ...written, idempotentHint: true } : written;
}

/** The paths of the `${user.…}` claims that an entry's templates refer to. */
export function claimsIn(entry: Entry): string[][] | undefined {
  const references = referencesIn([
    entry.confirm?.ask,
    ...actionsOf(entry).map(({ spec, confirm }) => [spec, confirm?.ask]),
  ]);
  const claims = references.filter(({ path }) => path[0] === "user").map(({ path }) => path.slice(1));
  return claims.length > 0 ? claims : undefined;
}
