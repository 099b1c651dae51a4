import { ToolError } from "../../api/errors.js";
import { type Dict, parseJson } from "../../util/json.js";
import { LongNumber, parseExactJson } from "../../util/numbers.js";
import { QuotingError } from "../fault.js";
import { Flag, Hidden, readingsIn } from "./facts.js";

/**
 * What a binding gives. Its kind is said by whoever made it, and is never guessed from its keys. Its other facts are in
 * its body: see `facts.ts`.
 */
export type Value = Data | Content | Result;

/** JSON data, text, or nothing. */
export interface Data {
  kind: "data";
  body: unknown;
}

/** Text or bytes, with their media type if that is known. */
export interface Content {
  kind: "media";
  mimeType?: string;
  body: string | Uint8Array | Hidden;
}

/** The protocol's own result, with `content`, `contents` or `messages`. */
export interface Result {
  kind: "result";
  body: Dict;
  /** Set if its error is in another server's words: what a masked caller is told instead. */
  summary?: string;
  /** Set if it was made from a list, and says that some of that was left out. */
  isCut?: boolean;
}

export const data = (body: unknown): Data => ({ kind: "data", body });

/** Whether a limit has left out some of a list in a value. */
export function hasCutList(value: Value): boolean {
  if (value.kind === "result" && value.isCut) return true;
  const { lists, flags } = readingsIn(value.body);
  return lists.some(({ reading }) => reading.cut !== undefined) || flags.some((flag) => flag.isPlain && flag.shown);
}

/** What a client would see of a node, at its top level. */
export function shownOf(node: unknown): unknown {
  if (node instanceof LongNumber) return String(node);
  return node instanceof Hidden || node instanceof Flag ? node.shown : node;
}

const textsIn = ({ body }: Result) =>
  (Array.isArray(body.content) ? (body.content as Dict[]) : []).flatMap(({ type, text }) =>
    type === "text" ? [text] : [],
  );

/** The error that a tool's result reports, if it does. */
export function errorIn(value: Value): Error | undefined {
  if (value.kind !== "result" || !value.body.isError) return undefined;
  const message = textsIn(value).map(shownOf).join("\n");
  return value.summary ? new QuotingError(message, value.summary) : new ToolError(message);
}

/** The data in text that is JSON. Anything else stays as it is. */
export function parsed(node: unknown): unknown {
  if (node instanceof Hidden) return node.parsed ?? node;
  return typeof node === "string" ? (parseJson(node, parseExactJson) ?? node) : node;
}

/** A tool result's structured content, else its text, else its blocks. */
function dataInResult(result: Result): unknown {
  const { content, structuredContent } = result.body;
  if (!Array.isArray(content)) return result.body;
  const texts = textsIn(result);
  if (structuredContent != null || texts.length < content.length) return structuredContent ?? content;
  const hidden = texts.find((text) => text instanceof Hidden);
  if (texts.length === 1) return texts[0];
  const joined = texts.map(shownOf).join("\n");
  return hidden ? new Hidden(hidden.by, hidden.name, joined) : joined;
}

/** A value as data, for a step or another tool. Text that is labelled as JSON is parsed, and nothing becomes null. */
export function dataOf(value: Value): unknown {
  const error = errorIn(value);
  if (error) throw error;
  if (value.kind === "result") return dataInResult(value);
  return value.kind === "media" && value.mimeType?.endsWith("json") ? parsed(value.body) : (value.body ?? null);
}
