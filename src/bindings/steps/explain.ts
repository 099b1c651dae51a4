import { MAY_HAVE_RUN, type Writes } from "../../app/effects/writes.js";
import type { Action } from "../../manifest/types.js";
import type { Effect } from "../../util/errors.js";
import type { Words } from "../../util/words.js";
import { forAuthor, joined, say } from "../../util/words.js";

interface Step {
  name: string;
  action: Action;
}

export interface Progress {
  /** The tool's name, if another tool called it. The error then shows the steps of both. */
  nestedTool?: string;
  middlewareWrote: boolean;
  count: number;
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

/** Says which step failed, and which changes stay. Only the author knows steps and sources by name. `effect` is that of the whole call. */
export function explain(progress: Progress, effect: Effect | undefined): Words {
  const { nestedTool, count, done, current, transaction, joined: outer, isCutShort } = progress;
  const isUndone = ({ traits: { source } }: Action) => source !== undefined && [transaction, ...outer].includes(source);
  const kept = done.filter(({ action }) => !action.isReadOnly && !isUndone(action));
  const own = current?.writes.effect;
  const sentences: Words[] = [];
  const database = forAuthor(`"${transaction}"`, "the database");
  if (current) {
    const step = forAuthor(
      `The ${names([current])}${nestedTool ? ` of "${nestedTool}"` : ""}`,
      `${nestedTool ? "Within a part of this call, step" : "Step"} ${done.length + 1} of ${count}`,
    );
    sentences.push(say`${step} failed.`);
  }
  if (own === "unknown" && isCutShort) sentences.push("It may have run, so check what it changed.");
  if (own === "ran")
    sentences.push("Part of its work was already done. If that changed anything elsewhere, it stays changed.");
  if (transaction && !current && done.length > 0 && effect === "unknown")
    sentences.push(say`The changes to ${database} may have been committed.`);
  else if (transaction) sentences.push(say`All changes to ${database} were rolled back.`);
  if (kept.length > 0)
    sentences.push(
      say`If ${forAuthor(`the ${names(kept)}`, "an earlier step")} changed anything${transaction ? " elsewhere" : ""}, it stays changed.`,
    );
  else if (done.length > 0 && !transaction && outer.length === 0)
    sentences.push("No step before it had changed anything.");
  if (progress.middlewareWrote)
    sentences.push(
      say`If ${forAuthor("middleware", "the server")} changed anything before the steps, it stays changed.`,
    );
  return say`${effect === "unknown" && !isCutShort && !nestedTool ? `${MAY_HAVE_RUN}\n` : ""}${joined(sentences, " ")}`;
}
