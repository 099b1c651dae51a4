import { mayWrite } from "../manifest/types.js";
import { messageOf, worded } from "../util/errors.js";
import { memoizeSuccess } from "../util/memoize.js";
import { say, serverFault } from "../util/words.js";
import type { Handler } from "./binding.js";
import type { Call, Next } from "./call.js";
import { CallContext, type ProjectContext } from "./context.js";
import { whenLoaded } from "./deadline.js";
import { finishBeforePause, inFrame, knownTransactions } from "./effects/frame.js";
import { nameOf } from "./fault.js";
import type { Operation } from "./stage.js";
import { errorIn, type Value } from "./value/value.js";

/** The end of a pipeline: runs the binding. `bind` is called on first use, and again after it has failed. */
export function invoke(
  { entry, action, isNested }: Operation,
  bind: () => Promise<Handler>,
  project: ProjectContext,
): Next {
  const load = memoizeSuccess(() =>
    bind().catch((cause) => {
      const detail = `The ${action.binding} of "${entry.name}" failed to load: ${messageOf(cause)}`;
      throw worded(Error, serverFault(say`${nameOf(entry)} failed to load, so it did not run.`, detail), { cause });
    }),
  );
  const { runsCode } = action.traits;
  // Code can also write without its context, so its whole run counts as a write.
  const isWrite = runsCode && mayWrite(entry);
  const name = isNested ? `a call of "${entry.name}"` : undefined;
  let handler: Handler | undefined;

  /** Code that has written in a transaction around it is taken to have written only there. */
  const lasts = (call: Call, value: Value) =>
    !errorIn(value) &&
    !call.round?.isInterrupted &&
    !(call.round?.journal.joined === "writing" && knownTransactions(call));

  return async (call) => {
    handler ??= await whenLoaded(load(), call.deadline);
    call.deadline?.throwIfEnded();
    const [bound, context] = [handler, new CallContext(call, project)];
    const run = () => bound(call.input, context, call);
    const end = isWrite ? call.writes.begin(name) : undefined;
    let value: Value | undefined;
    try {
      value = await (runsCode && project.sourcesFor ? inFrame(call, {}, run) : run());
      call.hasRun = true;
      return { value };
    } finally {
      // Code that throws is taken to have changed nothing, beyond what it did through its context.
      end?.(call.hasRun && (!value || lasts(call, value)) ? "ran" : undefined);
      // Middleware may have put this very run in a transaction, which cannot end before it does.
      if (call.round && !entry.middleware) await finishBeforePause(call);
    }
  };
}
