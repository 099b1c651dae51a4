import { createHash } from "node:crypto";
import { UNREAD_PAGE } from "../../app/cursor/start.js";
import type { Failure, Success } from "../../app/outcome.js";
import { type Dict, isObject, mapValues, omit, parseJson, valueAt } from "../../util/json.js";
import { clip } from "../../util/text.js";
import { textsIn } from "../by-entry.js";
import { inequalities } from "./match.js";

/** As much of a result's text as a report shows. */
export const excerpt = (text: string) => clip(text, 600);

/** How a call ended, in the terms that tests use. */
export interface Observed {
  failed: boolean;
  text: string;
  value: unknown;
  result?: Dict;
}

export function observe(outcome: Success | Failure, wrapsOutput = false): Observed {
  if ("failure" in outcome) return { failed: true, text: outcome.message, value: undefined };
  const { result } = outcome;
  const text = textsIn(result).join("\n");
  const { structuredContent, isError } = result;
  const json = textsIn(result)
    .filter((each) => each !== UNREAD_PAGE)
    .join("\n");
  const parsed =
    structuredContent === undefined ? parseJson(json) : valueAt(structuredContent, wrapsOutput ? ["result"] : []);
  return { failed: isError === true, text, value: parsed === undefined ? text : parsed, result };
}

const sha256Of = (bytes: unknown) =>
  typeof bytes !== "string" || bytes.startsWith("sha256:")
    ? bytes
    : `sha256:${createHash("sha256").update(bytes, "base64").digest("hex")}`;

/** A result with a digest in place of each block's bytes, so that an image takes one line of a test. */
export function digested(part: unknown): unknown {
  if (Array.isArray(part)) return part.map(digested);
  if (!isObject(part)) return part;
  return mapValues(part, (item, key) => {
    if (key === "data" || key === "blob") return sha256Of(item);
    return ["content", "contents", "messages", "resource"].includes(key) ? digested(item) : item;
  });
}

/** The `$result`, `$text` or `$error` that is the only key of an `equals`, unless the value has such a key itself. */
export function specialKey(equals: unknown, value: unknown): string | undefined {
  const [key = "", ...others] = isObject(equals) ? Object.keys(equals) : [];
  const isSpecial = others.length === 0 && ["$result", "$text", "$error"].includes(key);
  return isSpecial && valueAt(value, [key]) === undefined ? key : undefined;
}

/** Lists the ways in which a call's ending differs from a test's `equals`. */
export function faultsInEquals(equals: unknown, { failed, text, value, result }: Observed): string[] {
  const key = specialKey(equals, value);
  const wanted = key && valueAt(equals, [key]);
  if (key === "$error")
    return failed ? inequalities(wanted, text, ["the error"]) : [`expected an error, got: ${excerpt(text)}`];
  if (key === "$result" && result) return inequalities(digested(wanted), digested(result), [key]);
  if (failed) return [`the call failed: ${excerpt(text)}`];
  if (key === "$text") {
    const expected = { content: [{ type: "text", text: wanted }] };
    return inequalities(expected, digested(omit(result ?? {}, ["isError"])), ["$result"]);
  }
  return inequalities(equals, typeof equals === "string" && typeof value !== "string" ? text : value);
}
