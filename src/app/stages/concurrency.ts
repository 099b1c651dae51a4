import { plural } from "../../util/text.js";
import { say, setBy } from "../../util/words.js";
import type { Failure, Outcome } from "../outcome.js";
import { failed } from "../outcome.js";
import type { MakeStage } from "../stage.js";

const CANCELLED: Failure = { failure: "failed", message: "The call was cancelled before its turn came." };

const tooBusy = (limit: number): Failure =>
  failed("busy", say`Only ${plural(limit, "call")} can run at once${setBy("limits.concurrent")}. Try again shortly.`);

/** A call keeps its place until its handler returns, even if that is long after the call has timed out. */
export const concurrency: MakeStage = ({ entry, isNested }, { server: { limits }, running }) => {
  const semaphore = running.semaphoreOf(entry);
  return async (call, next) => {
    const { job, signal } = call.requester;
    // A job has already been accepted, so it waits its turn where a new call is refused. A nested call shares its
    // caller's place in the server, and never waits, so that two calls cannot wait for each other.
    const mayWait = job && !isNested;
    if (!job && !isNested && running.calls.size + running.overdue >= limits.concurrent)
      return tooBusy(limits.concurrent);
    if (!mayWait && semaphore && semaphore.activeCount >= semaphore.concurrency) return tooBusy(semaphore.concurrency);
    const place = isNested ? undefined : running.calls.add(call);
    try {
      if (!semaphore) return await next(call);
      return await new Promise<Outcome>((resolve, reject) => {
        const run = async () => {
          const outcome = signal?.aborted ? CANCELLED : await next(call);
          // The answer waits a moment, so that a caller who gets it finds the place free.
          setImmediate(resolve, outcome);
          await call.deadline?.work;
        };
        semaphore(run).catch(reject);
      });
    } finally {
      if (place) running.leave(place);
    }
  };
};
