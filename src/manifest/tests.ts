import type { Place } from "../util/diagnostic.js";
import type { Dict } from "../util/json.js";

/** A test's canned reply, which replaces an API's response, a program's output, a query's rows or a tool's result. */
export interface Reply {
  status?: number;
  headers?: Dict<string>;
  body?: unknown;
  stdout?: string;
  stderr?: string;
  exitCode?: number;
  rows?: Dict[];
  changes?: number;
  error?: string;
}

/** Supplies a test's canned replies. */
export interface CannedReplies {
  /** Receives what is about to be sent, and returns a canned reply, or undefined to send it for real. */
  answer(sent: Dict & { source?: string }): Reply | undefined;
  /** Whether all that is sent to this source gets a canned reply, so that it need not be opened. */
  covers(source: string): boolean;
}

/** One of an entry's `tests`. */
export interface ManifestTest {
  place: Place;
  input?: Dict;
  env?: Dict<string>;
  expect?: unknown;
  equals?: unknown;
  error?: string;
  user?: Dict;
  confirm?: boolean;
  answers?: Dict;
  reply?: Reply | Reply[];
  replies?: Dict<Reply | Reply[]>;
  sent?: Dict;
}
