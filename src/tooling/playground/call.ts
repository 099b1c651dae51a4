import type { App } from "../../app/app.js";
import type { Failure, Success } from "../../app/outcome.js";
import { RequestHeaders } from "../../app/request-headers.js";
import { type Entry, KINDS } from "../../manifest/types.js";
import { callerWith } from "../../node/auth/claims.js";
import { messageOf } from "../../util/errors.js";
import { type Dict, formatPath, isObject, parseJson, valueAt } from "../../util/json.js";
import { isRoundedInteger, parseExactJson } from "../../util/numbers.js";
import { expandUri, parseUriTemplate } from "../../util/uri-template.js";
import { textsIn, useEntry } from "../by-entry.js";
import { testOf } from "./as-test.js";
import { type History, PastCall } from "./history.js";
import { jsonLines } from "./stream.js";
import { Trace } from "./trace.js";
import { VIEW_CAPABILITY, withoutViewData } from "./view.js";
import type { CallRequest, Line, Load, Note, Problem } from "./wire.js";

const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: {}, extensions: VIEW_CAPABILITY };

export const isHeaders = (value: unknown): value is Dict<string> =>
  isObject(value) && Object.values(value).every((text) => typeof text === "string");

function isCallRequest(value: unknown): value is CallRequest {
  return (
    isObject(value) &&
    KINDS.some((kind) => kind === value.kind) &&
    typeof value.name === "string" &&
    [value.id, value.state].every((text) => text === undefined || typeof text === "string") &&
    (value.user === undefined || isObject(value.user)) &&
    isHeaders(value.headers ?? {}) &&
    isObject(value.answers) &&
    Object.values(value.answers).every(isObject)
  );
}

export function parseCall(text: string): CallRequest | undefined {
  const call = parseJson(text);
  if (!isCallRequest(call)) return undefined;
  // A long number is its digits in a token's claims, a prompt's arguments and a URI's variables.
  const { input, user } = JSON.parse(JSON.stringify(parseExactJson(text))) as CallRequest;
  return {
    ...call,
    user,
    input: call.kind === "tool" ? valueAt(parseExactJson(text, isRoundedInteger), ["input"]) : input,
  };
}

/** The line of the message for each argument that was refused. */
function problemsIn({ message, refused = [] }: Failure): Problem[] {
  const lines = message.split("\n");
  return refused.flatMap((path) => {
    const opening = `- ${formatPath(path)}: `;
    const at = lines.findIndex((line) => line.startsWith(opening));
    return at < 0 ? [] : lines.splice(at, 1).map((line) => ({ path, text: line.slice(opening.length) }));
  });
}

/** The cursor, where a model would read it: in the value, or in the notice that ends a text. */
function nextCursorIn({ result }: Success): string | undefined {
  const text = textsIn(result).at(-1) ?? "";
  const cursor = valueAt(result.structuredContent ?? parseJson(text), ["nextCursor"]);
  return typeof cursor === "string" ? cursor : /nextCursor: (\S+) \]$/.exec(text)?.[1];
}

function endingOf(outcome: Success | Failure, { redactor }: App, entry?: Entry): NonNullable<PastCall["ending"]> {
  // The path of an argument may be the caller's own text.
  if ("failure" in outcome)
    return { type: "failure", message: outcome.message, problems: redactor.data(problemsIn(outcome)) as Problem[] };
  return { type: "result", result: outcome.result, nextCursor: entry?.added?.cursor && nextCursorIn(outcome) };
}

/** Runs one round of a call, and streams what it does and how it ended. Leaving cancels it. */
export function streamCall(app: App, call: CallRequest, history: History, load: Load): Response {
  const { redactor } = app;
  return jsonLines<Line>(async (send, signal) => {
    try {
      const entry = app.manifest.entries.find(({ kind, name }) => kind === call.kind && name === call.name);
      if (call.isFromView && entry?.internal)
        return send({ type: "failure", message: `"${entry.name}" is internal, so no view can call it.` });
      const caller = call.user && callerWith(call.user, app.current);
      const past = call.id ? history.get(call.id) : history.add(new PastCall(call, caller, load, redactor));
      send(past.start);
      const tell = (note: Note) => {
        past.note(note);
        send(note);
      };
      const { trace, milliseconds: before } = past.paused ?? { trace: new Trace(redactor), milliseconds: 0 };
      past.paused = undefined;
      trace.startRound(tell);
      const uri = entry?.uri && expandUri(parseUriTemplate(entry.uri), isObject(call.input) ? call.input : {});
      const began = performance.now();
      const outcome = await useEntry(
        app,
        { ...call, uri },
        {
          signal,
          capabilities: CAPABILITIES,
          via: "author",
          caller,
          headers: RequestHeaders.given(call.headers, app.manifest),
          recorder: trace,
          state: call.state,
          answers: call.answers,
          log: (level, data) => tell({ type: "log", level, data }),
          progress: (update) => tell({ type: "progress", ...update }),
        },
      );
      const milliseconds = before + performance.now() - began;
      if (signal.aborted) return;
      if ("questions" in outcome) {
        past.paused = { trace, milliseconds };
        return send({ type: "questions", ...outcome });
      }
      const isTestable = entry && !entry.isFromFolder;
      try {
        if (isTestable) past.test = testOf(entry, call, withoutViewData(outcome), trace, redactor);
      } catch (error) {
        past.test = messageOf(error);
      }
      past.ending = { ...endingOf(outcome, app, entry), milliseconds, isTestable };
      send(past.ending);
    } catch (error) {
      send({ type: "failure", message: redactor.text(messageOf(error)) });
    }
  });
}
