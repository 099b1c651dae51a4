// Values on their way to a handler or middleware, and back.

import type { Kind } from "../../manifest/types.js";
import { type Dict, isObject } from "../../util/json.js";
import { serverFault } from "../../util/words.js";
import { Fault } from "../fault.js";
import { looksLikeBlock } from "../results/blocks.js";
import { isRecord } from "./facts.js";
import type { Loan } from "./lend.js";
import { data, type Value } from "./value.js";

const NO_RESULT = "The result is not data that can be sent.";

const RESULT_KEYS = ["content", "structuredContent", "isError", "_meta"];

/** An author says that a value is the protocol's own result by writing it as the SDK does. */
const IS_RESULT: Record<Kind, (body: Dict) => boolean> = {
  tool: (body) =>
    Array.isArray(body.content) &&
    body.content.every(looksLikeBlock) &&
    Object.keys(body).every((key) => RESULT_KEYS.includes(key)),
  resource: ({ contents }) => Array.isArray(contents) && contents.some((item) => isObject(item) && "uri" in item),
  prompt: ({ messages }) => Array.isArray(messages),
};

/** The values that were lent whole. One that comes back keeps its kind, whatever its keys are. */
const lent = new WeakMap<object, Value>();

export function lendValue(value: Value, loan: Loan): unknown {
  const copy = loan.lend(value.body);
  if (typeof copy === "object" && copy !== null) lent.set(copy, value);
  return copy;
}

/** The value of what code has returned. `declared` has the properties of the tool's `output`. */
export function returnedValue(given: unknown, loan: Loan, kind: Kind, declared: Dict = {}): Value {
  if (typeof given === "function") throw new Fault(serverFault(NO_RESULT, "The handler returned a function."));
  const original = typeof given === "object" && given !== null ? lent.get(given) : undefined;
  const body = loan.take(given);
  // The global `Response` is not named, since that would make Node load its HTTP client.
  if (isRecord(body) && !original && Object.prototype.toString.call(given) === "[object Response]")
    throw new Fault(
      serverFault(NO_RESULT, "The handler returned a Response. Return its body, as in `await response.json()`."),
    );
  loan.close();
  if (body instanceof Uint8Array && original?.kind !== "data") return { kind: "media", body };
  if (!isRecord(body) || original?.kind === "data") return data(body);
  const isOutput = "content" in declared && !("structuredContent" in body);
  if (isOutput || !IS_RESULT[kind](body)) return data(body);
  return { kind: "result", body, summary: original?.kind === "result" ? original.summary : undefined };
}
