import { UpstreamError, wordsOf } from "../../util/errors.js";
import { base64Of } from "../../util/numbers.js";
import { say } from "../../util/words.js";
import { nameWithin } from "../fault.js";
import { conceal } from "../value/conceal.js";
import { mapChildren } from "../value/facts.js";
import { dataOf } from "../value/value.js";
import { encode, plainJson } from "./encode.js";
import type { MakePresenter } from "./presenter.js";
import { withinSize } from "./size.js";
import { outputChecker } from "./tool.js";

const withBytesAsText = (node: unknown): unknown =>
  node instanceof Uint8Array ? base64Of(node) : mapChildren(node, withBytesAsText);

/** Gives another tool the value as data, with its facts. No model reads it, so `limits.result` does not cut it. */
export const nestedPresenter: MakePresenter = (entry, limits, redactor) => {
  const check = entry.output && outputChecker(nameWithin(entry), entry.output);
  return (value) => {
    const body = conceal(dataOf(value), redactor);
    withinSize({ body }, limits.response, plainJson);
    if (!check) return { body };
    try {
      check(JSON.parse(encode(body, redactor)));
    } catch (error) {
      const summary = say`The result of ${nameWithin(entry)} does not match its output schema`;
      throw new UpstreamError(wordsOf(error), { summary });
    }
    // An output schema has no type for bytes but text.
    return { body: withBytesAsText(body) };
  };
};
