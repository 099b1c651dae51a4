// Answers questions from values that were given beforehand, for `toolsheet test` and the library.

import type { Question } from "../app/outcome.js";
import { CONFIRM_KEY } from "../app/stages/confirm.js";
import { type Dict, isObject, own, toList } from "../util/json.js";
import { asText } from "../util/text.js";

export const EVERY_CAPABILITY = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };

/** Whether a question is the `confirm` of an entry, of a step, or of a tool that it calls. */
export const isConfirm = (key: string) => key.split("/").at(-1) === CONFIRM_KEY;

/** Turns the short form of an answer into the protocol's. `owner` names what should have held a missing one. */
export function answerTo(
  { method }: Question,
  key: string,
  { answers, confirm }: { answers?: Dict; confirm?: boolean },
  owner: string,
): unknown {
  // An answer also serves when its key is used again, unless that asking has one of its own, as in `meal#2`.
  const written = own(answers, key) ?? own(answers, key.replace(/#\d+$/, ""));
  const given = key === CONFIRM_KEY ? confirm : (written ?? (isConfirm(key) ? confirm : undefined));
  if (given === undefined) {
    const name = /^\w+$/.test(key) ? key : JSON.stringify(key);
    throw new Error(`add \`${isConfirm(key) ? "confirm: true" : `answers: { ${name}: … }`}\` to ${owner}`);
  }
  if (method === "roots/list") return { roots: toList(given).map((uri) => ({ uri })) };
  if (method === "sampling/createMessage")
    return { role: "assistant", model: "test", content: { type: "text", text: asText(given) } };
  if (isObject(given)) return { action: "accept", content: given };
  return { action: typeof given === "boolean" ? (given ? "accept" : "decline") : given };
}
