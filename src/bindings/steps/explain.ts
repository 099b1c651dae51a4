import { MAY_HAVE_RUN, type Writes } from "../../app/effects/writes.js";
import type { Action } from "../../manifest/types.js";
import type { Effect } from "../../util/errors.js";

interface Step {
  name: string;
  action: Action;
}

export interface Progress {
  /** The tool's name, if another tool called it. The error then shows the steps of both. */
  nestedTool?: string;
  middlewareWrote: boolean;
  /** The steps that have ended well. */
  done: Step[];
  /** The step that is running. It is absent while the transaction begins or commits. */
  current?: Step & { writes: Writes };
  /** The source of the transaction, until that has committed. */
  transaction?: string;
  /** The sources whose transactions belong to the calls around this one. */
  joined: string[];
  /** Whether the call ended, as by a timeout, while work was still under way. */
  isCutShort: boolean;
}

const names = (steps: Step[]) =>
  `${steps.length > 1 ? "steps" : "step"} ${steps.map(({ name }) => `"${name}"`).join(", ")}`;

/** Says which step failed, and which changes stay. `effect` is that of the whole call. */
export function explain(progress: Progress, effect: Effect | undefined): string {
  const { nestedTool, done, current, transaction, joined, isCutShort } = progress;
  const isUndone = ({ traits: { source } }: Action) =>
    source !== undefined && [transaction, ...joined].includes(source);
  const kept = done.filter(({ action }) => !action.isReadOnly && !isUndone(action));
  const own = current?.writes.effect;
  const sentences: string[] = [];
  if (current) sentences.push(`The ${names([current])}${nestedTool ? ` of "${nestedTool}"` : ""} failed.`);
  if (own === "unknown" && isCutShort) sentences.push("It may have run, so check what it changed.");
  if (own === "ran")
    sentences.push("Part of its work was already done. If that changed anything elsewhere, it stays changed.");
  if (transaction && !current && done.length > 0 && effect === "unknown")
    sentences.push(`The changes to "${transaction}" may have been committed.`);
  else if (transaction) sentences.push(`All changes to "${transaction}" were rolled back.`);
  if (kept.length > 0)
    sentences.push(`If the ${names(kept)} changed anything${transaction ? " elsewhere" : ""}, it stays changed.`);
  else if (done.length > 0 && !transaction && joined.length === 0)
    sentences.push("No step before it had changed anything.");
  if (progress.middlewareWrote) sentences.push("If middleware changed anything before the steps, it stays changed.");
  return `${effect === "unknown" && !isCutShort && !nestedTool ? `${MAY_HAVE_RUN}\n` : ""}${sentences.join(" ")}`;
}
