// An error as the journal keeps it, so that a later run can throw it again.

import { isProtocolError, isToolError, NotFoundError, ProtocolError } from "../../api/errors.js";
import { codeOf, UpstreamError, worded, wordsOf } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import type { Words } from "../../util/words.js";
import { read } from "../../util/words.js";
import { Fault, QuotingError, summaryOf } from "../fault.js";

export interface StoredError {
  kind: "tool" | "notFound" | "upstream" | "other";
  message: Words;
  /** Set for a `ProtocolError`. */
  rpc?: { code: number; data?: unknown };
  summary?: Words;
  /** What code commonly tells errors apart by. */
  name?: string;
  code?: string | number;
  /** Its own members that are text, numbers or booleans. */
  members?: Dict;
  /** What its steps said of their changes. */
  note?: Words;
}

const isSimple = ([, member]: [string, unknown]) => ["string", "number", "boolean"].includes(typeof member);

function kindOf(error: unknown): StoredError["kind"] {
  if (error instanceof UpstreamError) return "upstream";
  if (error instanceof NotFoundError) return "notFound";
  return isToolError(error) ? "tool" : "other";
}

export function storeError(error: unknown, note?: Words): StoredError {
  const code = codeOf(error ?? undefined);
  return {
    kind: kindOf(error),
    message: wordsOf(error),
    rpc: isProtocolError(error) ? JSON.parse(JSON.stringify({ code: error.code, data: error.data })) : undefined,
    summary: summaryOf(error),
    name: error instanceof Error ? error.name : undefined,
    code: typeof code === "string" || typeof code === "number" ? code : undefined,
    members: error instanceof Error ? Object.fromEntries(Object.entries(error).filter(isSimple)) : undefined,
    note,
  };
}

function errorOf({ kind, message, rpc, summary }: StoredError): Error {
  if (rpc) return new ProtocolError(rpc.code, read(message, "caller"), rpc.data);
  if (kind === "notFound") return worded(NotFoundError, message);
  if (kind === "tool") return summary ? new QuotingError(message, summary) : new Fault(message);
  return kind === "upstream" || summary ? new UpstreamError(message, { summary }) : worded(Error, message);
}

export function restoreError(stored: StoredError): Error {
  const { name, code, members } = stored;
  return Object.assign(errorOf(stored), members, name !== undefined && { name }, code !== undefined && { code });
}
