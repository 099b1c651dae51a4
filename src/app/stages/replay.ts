import { digest } from "../../util/cache.js";
import { messageOf } from "../../util/errors.js";
import { canonicalJson } from "../../util/json.js";
import { formatBytes } from "../../util/units.js";
import { forAuthor, joined, mapWords, say } from "../../util/words.js";
import type { Call, Stage } from "../call.js";
import { mayPause } from "../effects/frame.js";
import type { Answer, Failure, Outcome, Paused } from "../outcome.js";
import { failed, wordsIn } from "../outcome.js";
import { MAX_JOURNAL_BYTES } from "../replay/journal.js";
import { fromStored, isBlank, toStored } from "../replay/memory.js";
import { Round } from "../replay/round.js";
import type { MakeStage } from "../stage.js";

// A handler that asks a question is stopped, and runs again from the top when the answer comes. What it has learnt so
// far travels with the client, sealed, so that any replica can take the next round.

const STALE_STATE: Failure = {
  failure: "bad-answer",
  message:
    "The requestState was altered, has expired, or belongs to another call. Start the call again without it. Whatever it changed before its question stays changed.",
};
const SPENT_STATE: Failure = {
  failure: "bad-answer",
  message:
    "This requestState was already used, so nothing ran this time. The request that first sent it may have run, so check what it changed before starting the call again.",
};
const CANNOT_PAUSE = say`This call cannot stop to ask, because it could not remember all that it has done, and would do it again.${forAuthor(
  ` A call remembers up to ${formatBytes(MAX_JOURNAL_BYTES)}, and nothing of a handler that has returned to its middleware. Ask first, or put that work in ctx.once.`,
)}`;

const whileDown = (error: unknown): Failure => ({
  failure: "failed",
  message: `The call cannot go on while Redis is down, so nothing ran this time: ${messageOf(error)}`,
});

/** Runs the rest of the call. Gives nothing if a question or a pause has stopped it. */
async function untilInterrupted(call: Call, next: Parameters<Stage>[1]): Promise<Outcome | undefined> {
  // A handler may change its input, and a later round must get it as it was sent.
  if (mayPause(call)) call.input = JSON.parse(JSON.stringify(call.input));
  try {
    const outcome = await next(call);
    if (call.round?.isInterrupted) return undefined;
    if ("value" in outcome) call.round?.demandMet(call.round.journal);
    return outcome;
  } catch (error) {
    if (call.round?.isInterrupted && !call.deadline?.reason) return undefined;
    if (call.round?.journal.unmetWrites.size) call.writes.explain(error, call.writes.describe());
    throw error;
  }
}

/** A nested call's questions go out with those of the call that made it. */
const nested: Stage = async (call, next) => (await untilInterrupted(call, next)) ?? { questions: {} };

export const replay: MakeStage = ({ entry, isNested }, { server, seal, redactor, store }) => {
  if (isNested) return nested;

  /**
   * State that was sealed for one call cannot be opened for another. Where nobody signs in, callers differ by their own
   * headers. A task has none, and its state never leaves the server.
   */
  const identityOf = ({ requester: { caller, headers }, sent }: Call, isForTask = false) =>
    canonicalJson([server.info.name, caller?.id ?? (isForTask ? null : headers?.digest), entry.kind, entry.name, sent]);

  async function resume(call: Call, state: string): Promise<Failure | undefined> {
    const opened = seal.open(state, identityOf(call));
    if (!opened) return STALE_STATE;
    // A task's state never leaves the server, and its own record says whether it may run.
    const isFirstUse = call.requester.job ? true : await store.spend(digest(state), opened.expires).catch(whileDown);
    if (isFirstUse !== true) return isFirstUse || SPENT_STATE;
    const memory = fromStored(opened.value);
    call.round = Round.start(call.requester, mayPause(call), memory);
    call.writes.written = memory.written;
    call.isRepeat = true;
    return undefined;
  }

  function pause(call: Call, round: Round): Answer {
    const ending = round.ending();
    const withWrites = (fault: Failure): Failure => {
      const words = joined([wordsIn(fault), fault.failure === "failed" ? call.writes.describe() : undefined], " ");
      return failed(
        fault.failure,
        mapWords(words, (text) => redactor.text(text)),
      );
    };
    if ("failure" in ending) return withWrites(ending);
    const { questions, memory, lifetime = call.requester.job?.lifetime ?? server.answerTimeout } = ending;
    const stored = toStored({ ...memory, written: call.writes.written });
    if (!stored) return withWrites(failed("failed", CANNOT_PAUSE));
    const identity = identityOf(call, Object.keys(questions).length === 0);
    // With nothing to remember there is no state, so another replica can go on without a shared key.
    const state = isBlank(stored) ? undefined : seal.close(stored, identity, lifetime);
    return { questions: redactor.data(questions) as Paused["questions"], state };
  }

  return async (call, next) => {
    const { state } = call.requester;
    const refusal = state === undefined ? undefined : await resume(call, state);
    return refusal ?? (await untilInterrupted(call, next)) ?? pause(call, call.round as Round);
  };
};
