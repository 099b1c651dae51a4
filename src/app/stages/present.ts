import { isProtocolError, isToolError, NotFoundError } from "../../api/errors.js";
import { mayWrite } from "../../manifest/types.js";
import { messageOf, UpstreamError } from "../../util/errors.js";
import type { Call, Stage } from "../call.js";
import { cacheFor, notFound } from "../catalog.js";
import { noticeOf } from "../effects/writes.js";
import type { Answer, Failure } from "../outcome.js";
import { MissingCapabilityError } from "../replay/round.js";
import { plainOf } from "../results/encode.js";
import { fitted } from "../results/fit.js";
import type { Presenter } from "../results/presenter.js";
import { shortenText } from "../results/shorten.js";
import { withinSize } from "../results/size.js";
import type { MakeStage } from "../stage.js";
import { Loan } from "../value/lend.js";

function withNotice(answer: Answer, notice?: string): Answer {
  if (notice && "failure" in answer) return { ...answer, message: `${answer.message}\n${notice}` };
  return notice && "questions" in answer ? { ...answer, ifUnanswered: notice } : answer;
}

/** The call that made a nested one shows its error, if it does not catch it. */
const handOver =
  (toResult: Presenter): Stage =>
  async (call, next) => {
    try {
      const outcome = await next(call);
      return "value" in outcome ? { result: toResult(outcome.value) } : outcome;
    } catch (error) {
      call.writes.explain(error, call.explain?.());
      return { failure: "failed", message: messageOf(error), error };
    }
  };

export const present: MakeStage = ({ entry, action, limits, presenter, isNested }, { server, redactor, log }) => {
  const toResult = presenter(entry, limits, redactor);
  if (isNested) return handOver(toResult);
  // A list of resources is sent in pages, so the limit is on each item and each page.
  const maxBytes = action === entry.list ? Infinity : limits.response;

  /** What the client may know of an error. An error that the author did not throw on purpose is also logged. */
  function failureOf(error: unknown, { uri, requester }: Call): Failure {
    if (error instanceof NotFoundError && uri !== undefined) return notFound(uri);
    const message = shortenText(redactor.text(messageOf(error)), limits.result);
    if (error instanceof MissingCapabilityError) {
      return { failure: "missing-capability", message, data: { requiredCapabilities: error.requiredCapabilities } };
    }
    if (isProtocolError(error)) {
      const data = error.data === undefined ? undefined : plainOf(new Loan().take(error.data), redactor);
      return { failure: "failed", code: error.code, message, data };
    }
    if (isToolError(error)) return { failure: "failed", message };
    const cause = error instanceof UpstreamError ? error.message : error;
    // An author or a program sees both the log and the answer, and needs the same words only once.
    if (!requester.via || server.maskErrors || cause !== message) log(`${entry.kind} "${entry.name}" failed:`, cause);
    const masked = `The ${entry.kind} "${entry.name}" failed. The cause is in the server's log.`;
    return { failure: "failed", message: server.maskErrors ? masked : message };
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
      const meta = outcome.meta && { _meta: outcome.meta };
      const result = fitted(outcome.value, (value) => withinSize(Object.assign(toResult(value, uri), meta), maxBytes));
      return { result, cache: uri === undefined ? undefined : cacheFor(entry.cache, requester) };
    } catch (error) {
      const failure = failureOf(error, call);
      const notes = [call.writes.explanationOf(error), call.explain?.() ?? noticeFor(call)].filter(Boolean);
      return { ...failure, message: [failure.message, ...notes.map((note) => redactor.text(String(note)))].join("\n") };
    }
  };
};
