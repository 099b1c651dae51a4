import { RPC } from "../api/errors.js";
import type { Log } from "../app/log.js";
import { isObject, parseJson, toList, valueAt } from "../util/json.js";
import { type JsonLimits, limitPassed } from "../util/json-size.js";
import { isRoundedInteger, parseExactJson } from "../util/numbers.js";
import { formatBytes } from "../util/units.js";
import { screenBatch } from "./batch.js";
import { errorMessage, type Id, isId, type Message } from "./message.js";
import { screen } from "./screen.js";

const SCALAR = String.raw`(?:"(?:[^"\\]|\\.)*"|-?\d+)`;
const ID_AT_HEAD = new RegExp(
  String.raw`^\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*${SCALAR}\s*,)*\s*"id"\s*:\s*(${SCALAR})\s*,`,
);
const ID_AT_TAIL = new RegExp(
  String.raw`,\s*"id"\s*:\s*(${SCALAR})(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*${SCALAR})*\s*\}\s*$`,
);
export const EDGE_BYTES = 512;

/**
 * Finds the id of a message that will not be parsed, so that its sender can be answered. Clients put the id first or
 * last.
 */
export function idAtEdges(head: Buffer, tail: Buffer): Id | undefined {
  const match =
    ID_AT_HEAD.exec(head.subarray(0, EDGE_BYTES).toString()) ?? ID_AT_TAIL.exec(tail.subarray(-EDGE_BYTES).toString());
  const id = parseJson(match?.[1] ?? "");
  return isId(id) ? id : undefined;
}

/** The log gets the name of the limit. */
function overLimit(id: Id | undefined, fault: string, limit: string, log?: Log): Message {
  log?.(`a message was refused, because it ${fault} (server.limits.${limit})`);
  return errorMessage(id, RPC.invalidRequest, `The message ${fault}, so it was not read. Send less at a time.`);
}

export const tooLarge = (id: Id | undefined, limit: number, log: Log): Message =>
  overLimit(id, `is over ${formatBytes(limit)}`, "message", log);

const utf8 = new TextDecoder();

/** Parsing has rounded the long integers among a tool's arguments. They get their digits back, for `validate` to refuse. */
function restoreDigits(parsed: unknown, text: string): void {
  let exact: unknown[] | undefined;
  for (const [index, message] of toList(parsed).entries()) {
    if (!isObject(message) || message.method !== "tools/call" || !isObject(message.params)) continue;
    exact ??= toList(parseExactJson(text, isRoundedInteger));
    if (isObject(message.params.arguments)) message.params.arguments = valueAt(exact, [index, "params", "arguments"]);
  }
}

/** Decodes one message or a batch, or returns the error response for it. Blank input gives neither. */
export function decode(bytes: Buffer, limits: JsonLimits, log?: Log): ReturnType<typeof screenBatch> {
  const passed = limitPassed(bytes, limits);
  if (passed) {
    const fault = passed === "depth" ? `is nested more than ${limits.depth} deep` : `has over ${limits.values} values`;
    return { refusal: overLimit(idAtEdges(bytes, bytes), fault, passed, log) };
  }
  const text = utf8.decode(bytes);
  const value = parseJson(text);
  if (/[:,[]\s*-?\d{16}/.test(text)) restoreDigits(value, text);
  if (value !== undefined) return Array.isArray(value) ? screenBatch(value) : screen(value);
  return text.trim() ? { refusal: errorMessage(null, RPC.parseError, "Parse error: the message is not JSON.") } : {};
}
