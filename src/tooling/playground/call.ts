import type { App } from "../../app/app.js";
import { RequestHeaders } from "../../app/request-headers.js";
import { KINDS } from "../../manifest/types.js";
import { messageOf } from "../../util/errors.js";
import { type Dict, isObject, parseJson, valueAt } from "../../util/json.js";
import { parseExactJson } from "../../util/numbers.js";
import { expandUri, parseUriTemplate } from "../../util/uri-template.js";
import { useEntry } from "../by-entry.js";
import { testOf } from "./as-test.js";
import type { RecentTests } from "./recent-tests.js";
import { jsonLines } from "./stream.js";
import { VIEW_CAPABILITY, withoutViewData } from "./view.js";
import type { CallRequest, Ending, Note } from "./wire.js";

const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: {}, extensions: VIEW_CAPABILITY };

function isCallRequest(value: unknown): value is CallRequest {
  return (
    isObject(value) &&
    KINDS.some((kind) => kind === value.kind) &&
    typeof value.name === "string" &&
    (value.state === undefined || typeof value.state === "string") &&
    isObject(value.answers) &&
    Object.values(value.answers).every(isObject)
  );
}

export function parseCall(text: string): CallRequest | undefined {
  const call = parseJson(text);
  if (!isCallRequest(call)) return undefined;
  // A client sends a prompt's arguments and a URI's variables as text, in which a long number keeps its digits.
  return call.kind === "tool"
    ? call
    : { ...call, input: valueAt(JSON.parse(JSON.stringify(parseExactJson(text))), ["input"]) };
}

/** Runs one round of a call, and streams its logs, its progress and how it ended. Leaving cancels it. */
export function streamCall(app: App, call: CallRequest, tests: RecentTests, headers?: Dict<string>): Response {
  const { redactor } = app;
  return jsonLines<Note | Ending>(async (send, signal) => {
    try {
      const entry = app.manifest.entries.find(({ kind, name }) => kind === call.kind && name === call.name);
      if (call.isFromView && entry?.internal)
        return send({ type: "failure", message: `"${entry.name}" is internal, so no view can call it.` });
      const uri = entry?.uri && expandUri(parseUriTemplate(entry.uri), isObject(call.input) ? call.input : {});
      const outcome = await useEntry(
        app,
        { ...call, uri },
        {
          signal,
          capabilities: CAPABILITIES,
          via: "author",
          headers: RequestHeaders.given(headers, app.manifest),
          state: call.state,
          answers: call.answers,
          log: (level, data) => send({ type: "log", level, data }),
          progress: (update) => send({ type: "progress", ...update }),
        },
      );
      if ("questions" in outcome) return send({ type: "questions", ...outcome });
      // Masking comes before the test is named, which could cut a secret short, and before it is written as YAML.
      const masked = { ...call, input: redactor.data(call.input), answers: redactor.data(call.answers) as Dict<Dict> };
      const test =
        entry && !entry.isFromFolder
          ? tests.keep(entry, testOf(masked, withoutViewData(outcome), entry.wrapsOutput))
          : undefined;
      if ("failure" in outcome) send({ type: "failure", message: outcome.message, test });
      else send({ type: "result", result: outcome.result, test });
    } catch (error) {
      send({ type: "failure", message: redactor.text(messageOf(error)) });
    }
  });
}
