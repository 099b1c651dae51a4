import { isDeepStrictEqual } from "node:util";
import { LOGIN_KEY } from "../../app/effects/ask-login.js";
import type { Failure, Success } from "../../app/outcome.js";
import { isConfirm } from "../../node/answers.js";
import { type Dict, isObject, mapValues, omit, valueAt } from "../../util/json.js";
import { asText, clip } from "../../util/text.js";
import { digested, observe } from "../test/equals.js";
import type { CallRequest } from "./wire.js";

export interface NamedTest {
  name: string;
  body: Dict;
}

const isEmpty = (value: unknown) => isObject(value) && Object.keys(value).length === 0;

/** The line that says most: the first of a list of problems, if there is one. */
const gist = (message: string) => /^- (.+)/m.exec(message)?.[1] ?? message.trim().split("\n")[0];

/** Whether a tool's result is one block of text and nothing else, so that its text or its value says it all. */
function isPlain(result: Dict, text: string): boolean {
  const { content, structuredContent } = result;
  return (
    isEmpty(omit(result, ["content", "structuredContent", "isError"])) &&
    isDeepStrictEqual(content, [{ type: "text", text }]) &&
    (structuredContent === undefined || (!result.isError && JSON.stringify(structuredContent) === text))
  );
}

/** The shortest assertion that holds all of the outcome. */
function expectation(outcome: Success | Failure, wrapsOutput: boolean): Dict {
  // No handler ran, and the rest of the wording is toolsheet's own.
  if ("failure" in outcome && outcome.failure === "invalid-input") return { error: gist(outcome.message) };
  const { failed, text, value, result } = observe(outcome, wrapsOutput);
  if (result && !isPlain(result, text)) return { equals: { $result: digested(result) } };
  if (failed) return { equals: { $error: text } };
  // A plain string would also match its own JSON, and text such as a very long number does not survive parsing.
  const isValue =
    result?.structuredContent !== undefined || (typeof value !== "string" && JSON.stringify(value) === text);
  return { equals: isValue ? value : { $text: text } };
}

function shortAnswer({ action, content }: Dict): unknown {
  if (action === undefined) return valueAt(content, ["text"]);
  return action === "accept" && content !== undefined ? content : action;
}

/** A finished call as a test of its entry. */
export function testOf(call: CallRequest, outcome: Success | Failure, wrapsOutput = false): NamedTest {
  const expected = expectation(outcome, wrapsOutput);
  // A test is never asked to log in.
  const answers = mapValues(call.answers, (answer, key) =>
    key.startsWith(LOGIN_KEY) ? undefined : shortAnswer(answer),
  );
  const confirms = Object.keys(answers).filter(isConfirm);
  const isAccepted = (key: string) => call.answers[key]?.action === "accept";
  const [confirm] = confirms.map(isAccepted);
  // `confirm` answers them all, so only one that was answered otherwise needs its own key.
  const others = omit(
    answers,
    confirms.filter((key) => isAccepted(key) === confirm),
  );
  const given = Object.entries(isObject(call.input) ? call.input : {}).map(([key, item]) => `${key} ${asText(item)}`);
  const name = `${observe(outcome).failed ? "fails" : "works"} with ${given.join(", ") || "no input"}`;
  const body = {
    input: isEmpty(call.input) ? undefined : call.input,
    ...expected,
    answers: isEmpty(others) ? undefined : others,
    confirm,
  };
  // The round trip drops what is undefined.
  return { name: clip(name.replace(/\s+/g, " "), 60), body: JSON.parse(JSON.stringify(body)) };
}
