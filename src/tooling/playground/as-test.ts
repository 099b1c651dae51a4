import { isDeepStrictEqual } from "node:util";
import { LOGIN_KEY } from "../../app/effects/ask-login.js";
import type { Failure, Success } from "../../app/outcome.js";
import type { Redactor } from "../../app/redact.js";
import { plainOf } from "../../app/results/encode.js";
import { masker } from "../../app/value/mask.js";
import { actionsOf, type Entry, maskedFields } from "../../manifest/types.js";
import { isConfirm } from "../../node/answers.js";
import { explainLongNumbers } from "../../schema/explain.js";
import { UserError } from "../../util/errors.js";
import { type Dict, isObject, mapValues, omit, type Path, pick, valueAt } from "../../util/json.js";
import { asText, clip } from "../../util/text.js";
import { digested, observe } from "../test/equals.js";
import type { Trace } from "./trace.js";
import type { CallRequest } from "./wire.js";

export interface NamedTest {
  name: string;
  body: Dict;
}

const isCollection = (value: unknown) => isObject(value) || Array.isArray(value);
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
  // Other texts would parse to the same single value, as "19.90" does to 19.9. A very long number does not survive parsing.
  const isValue = result?.structuredContent !== undefined || (isCollection(value) && JSON.stringify(value) === text);
  return { equals: isValue ? value : { $text: text } };
}

function shortAnswer({ action, content }: Dict): unknown {
  if (action === undefined) return valueAt(content, ["text"]);
  return action === "accept" && content !== undefined ? content : action;
}

/** A finished call as a test of its entry, with what its sources answered. Throws if it cannot be one. */
export function testOf(
  entry: Entry,
  sent: CallRequest,
  outcome: Success | Failure,
  trace: Trace,
  redactor: Redactor,
): NamedTest {
  if (!isObject(sent.input)) throw new UserError("a test's input must be an object");
  if (explainLongNumbers(sent.input)) throw new UserError("a manifest cannot hold so long an integer");
  if ("failure" in outcome && outcome.failure === "forbidden")
    throw new UserError("a test is lent its entry's scopes, so it would not be refused");
  // Secrets go before the test is named, which could cut one short.
  const call = { ...sent, ...(redactor.data(pick(sent, ["input", "user", "answers"])) as Partial<CallRequest>) };
  // Everyone can read the manifest, so a mask counts even if the call's user may see through it.
  const hide = masker(new Set([...maskedFields(actionsOf(entry).flatMap(({ masks = [] }) => masks)), ...trace.masked]));
  const expected = mapValues(expectation(outcome, entry.wrapsOutput === true), (part) => plainOf(hide(part), redactor));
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
    user: call.user,
    ...trace.recording(),
    ...expected,
    answers: isEmpty(others) ? undefined : others,
    confirm,
  };
  // The round trip drops what is undefined.
  return { name: clip(name.replace(/\s+/g, " "), 60), body: JSON.parse(JSON.stringify(body)) };
}

/** The part of a value that another has too, as an `expect`. The paths of the rest are added to `left`. */
export function commonPart(value: unknown, other: unknown, left: Path[], path: Path = []): unknown {
  if (isDeepStrictEqual(value, other)) return value;
  const partOf = (item: unknown, key: string | number) => commonPart(item, valueAt(other, [key]), left, [...path, key]);
  let part: object = {};
  if (isObject(value) && isObject(other)) part = mapValues(value, partOf);
  else if (Array.isArray(value) && Array.isArray(other)) part = value.map(partOf).filter((item) => item !== undefined);
  else left.push(path);
  // An expected `{}` or `[]` would mean that it is empty.
  return Object.keys(part).length > 0 ? part : undefined;
}
