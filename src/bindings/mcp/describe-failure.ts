import { messageOf, wordsOf } from "../../util/errors.js";
import { formatPath, type Path, parseJson, valueAt } from "../../util/json.js";
import type { Words } from "../../util/words.js";
import { perReader, type Reader, read } from "../../util/words.js";

const MOST_LISTED = 5;

const describeIssue = ({ path = [], message }: { path?: Path; message: string }) =>
  `\n- ${formatPath(path) || "the result"}: ${message}`;

/** The HTTP status that a request failed with. The HTTP+SSE transport gives it only in words. */
export function statusOf(error: unknown): number {
  if (valueAt(error, ["name"]) === "InsufficientScopeError") return 403;
  const inWords = /^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(messageOf(error))?.[1];
  const isHttp = valueAt(error, ["name"]) === "SdkHttpError";
  return Number(isHttp ? valueAt(error, ["data", "status"]) : inWords);
}

/** The SDK quotes the `message` of an error of ours, which lacks the part for the author. */
function messageFor(reader: Reader, error: unknown): string {
  const message = read(wordsOf(error), reader);
  const cause = wordsOf(error instanceof Error ? (error.cause ?? "") : "");
  return typeof cause === "string" ? message : message.replace(cause.caller, () => cause[reader]);
}

export const describeFailure = (error: unknown, redact: (text: string) => string): Words =>
  perReader((reader) => redact(summarize(error, messageFor(reader, error))));

/** The SDK words a result that breaks the protocol as its validator's whole report, which can be pages of JSON. */
function summarize(error: unknown, message: string): string {
  const [, method, report = ""] = /^Invalid result for (\S+): (\[.*)$/s.exec(message) ?? [];
  const issues = parseJson(report);
  const status = statusOf(error);
  if (!Array.isArray(issues))
    return status && !message.includes(String(status)) ? `(HTTP ${status}) ${message}` : message;
  const rest = issues.length > MOST_LISTED ? `\n- and ${issues.length - MOST_LISTED} more` : "";
  const listed = issues.slice(0, MOST_LISTED).map(describeIssue).join("");
  return `its answer to ${method} breaks the protocol, which only that server can mend:${listed}${rest}`;
}
