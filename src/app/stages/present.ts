import { isProtocolError, isToolError, NotFoundError } from "../../api/errors.js";
import { mayWrite } from "../../manifest/types.js";
import { messageOf, UpstreamError, wordsOf } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import { joined, mapWords, read, say } from "../../util/words.js";
import type { Call, Stage } from "../call.js";
import { cacheFor, notFound } from "../catalog.js";
import { noticeOf } from "../effects/writes.js";
import { type Answer, type Failure, failed, reworded, wordsIn } from "../outcome.js";
import { MissingCapabilityError } from "../replay/round.js";
import { plainOf } from "../results/encode.js";
import { fitted } from "../results/fit.js";
import type { Presenter } from "../results/presenter.js";
import { shortenText } from "../results/shorten.js";
import { withinSize } from "../results/size.js";
import type { MakeStage } from "../stage.js";
import { Loan } from "../value/lend.js";
import { hasCutList, type Value } from "../value/value.js";

function withNotice(answer: Answer, notice?: string): Answer {
  if (notice && "failure" in answer) return reworded(answer, say`${wordsIn(answer)}\n${notice}`);
  return notice && "questions" in answer ? { ...answer, ifUnanswered: notice } : answer;
}

function presented(toResult: Presenter, value: Value, { uri, observed }: Call) {
  if (!observed) return toResult(value, uri);
  observed.isCut ||= hasCutList(value);
  return toResult(value, uri, () => {
    observed.isCut = true;
  });
}

const withMeta = (result: Dict, meta?: Dict): Dict =>
  meta ? { ...result, _meta: { ...(result._meta as Dict | undefined), ...meta } } : result;

/** The call that made a nested one shows its error, if it does not catch it. */
const handOver =
  (toResult: Presenter): Stage =>
  async (call, next) => {
    try {
      const outcome = await next(call);
      return "value" in outcome ? { result: presented(toResult, outcome.value, call) } : outcome;
    } catch (error) {
      call.writes.explain(error, call.explain?.());
      return failed("failed", wordsOf(error), { error });
    }
  };

export const present: MakeStage = ({ entry, action, limits, presenter, isNested }, { server, redactor, log }) => {
  const toResult = presenter(entry, limits, redactor);
  if (isNested) return handOver(toResult);
  const masksErrors = server.maskErrors || entry.maskErrors;
  // A list of resources is sent in pages, so the limit is on each item and each page.
  const maxBytes = action === entry.list ? Infinity : limits.response;

  /** What the client may know of an error. An error that the author did not throw on purpose is also logged. */
  function failureOf(error: unknown, { uri, requester }: Call): Failure {
    if (error instanceof NotFoundError && uri !== undefined) return notFound(uri);
    const words = mapWords(wordsOf(error), (text) => shortenText(redactor.text(text), limits.result));
    if (error instanceof MissingCapabilityError) {
      return failed("missing-capability", words, { data: { requiredCapabilities: error.requiredCapabilities } });
    }
    if (isProtocolError(error)) {
      const data = error.data === undefined ? undefined : plainOf(new Loan().take(error.data), redactor);
      return failed("failed", words, { code: error.code, data });
    }
    if (isToolError(error)) return failed("failed", words);
    const cause = error instanceof UpstreamError ? messageOf(error) : error;
    // An author or a program sees both the log and the answer, and `address` logs the words that a caller does not get.
    const isToldAnyway = cause === read(words, "author") && (requester.via || typeof words !== "string");
    if (masksErrors || !isToldAnyway) log(`${entry.kind} "${entry.name}" failed:`, cause);
    const masked = `The ${entry.kind} "${entry.name}" failed. The cause is in the server's log.`;
    return failed("failed", masksErrors ? masked : words);
  }

  const isOneRequest = !action.traits.runsCode && !action.steps && !action.callee && !entry.middleware;
  /** An author who marks an entry read-only says that what it finishes is safe to repeat. */
  const noticeFor = ({ writes: { effect }, hasRun }: Call) =>
    mayWrite(entry) || effect === "unknown" ? noticeOf(effect, hasRun || isOneRequest) : undefined;

  return async (call, next) => {
    try {
      const outcome = await next(call);
      if (!("value" in outcome)) return withNotice(outcome, noticeFor(call));
      const { uri, requester } = call;
      const finish = (value: Value) => withinSize(withMeta(presented(toResult, value, call), outcome.meta), maxBytes);
      // A cursor says where its page ends, so that page must not be cut again.
      const result = outcome.withCursor?.(finish(outcome.value)) ?? fitted(outcome.value, finish);
      return { result, cache: uri === undefined ? undefined : cacheFor(entry.cache, requester) };
    } catch (error) {
      const failure = failureOf(error, call);
      const notes = joined([call.writes.explanationOf(error), call.explain?.() ?? noticeFor(call)], "\n");
      return reworded(failure, joined([wordsIn(failure), mapWords(notes, (note) => redactor.text(note))], "\n"));
    }
  };
};
