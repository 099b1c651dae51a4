import { ProtocolError, RPC } from "../api/errors.js";
import { giveWords } from "../util/errors.js";
import { type Dict, isObject } from "../util/json.js";
import { forAuthor } from "../util/words.js";

export type Id = string | number;

/** A JSON-RPC request, notification or response. */
export interface Message {
  jsonrpc: "2.0";
  id?: Id | null;
  method?: string;
  params?: Dict;
  result?: unknown;
  error?: { code: number; message: string; data?: unknown };
}

export const MODERN_REVISION = "2026-07-28";

/** Whether a message is of revision 2026-07-28 or later, in which `_meta` carries the protocol version. */
export function claimsModern(params: Dict | undefined): boolean {
  return isObject(params?._meta) && "io.modelcontextprotocol/protocolVersion" in params._meta;
}

/** Revision 2026-07-28 removed these methods. There they must fail as unknown, so their params are not checked. */
export const REMOVED_IN_NEW_ERA = ["initialize", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];

export const STOPPED = "The server stopped before this request ended.";

/** What ends the work that has outlived the grace period. */
export const stopError = () =>
  giveWords(
    new ProtocolError(RPC.internalError, STOPPED),
    forAuthor(STOPPED.replace(/\.$/, " (server.grace)."), STOPPED),
  );

export function errorMessage(id: Id | null | undefined, code: number, message: string, data?: unknown): Message {
  return { jsonrpc: "2.0", id: id ?? null, error: { code, message, data } };
}

export const isId = (value: unknown): value is Id => typeof value === "string" || Number.isSafeInteger(value);

/** Whether a message needs an answer, as a notification or a response does not. */
export function isRequest(message: Message): message is Message & { id: Id; method: string } {
  return message.method !== undefined && isId(message.id);
}
