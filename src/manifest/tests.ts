import type { Place } from "../util/diagnostic.js";
import type { Dict } from "../util/json.js";

/** A test's canned reply, which replaces an API's response, a program's output, a query's rows or a tool's result. */
export interface Reply {
  status?: number;
  headers?: Dict<string>;
  body?: unknown;
  /** The bytes of a body or of a program's output. A recording holds them undecoded, until its secrets are removed. */
  base64?: string | Uint8Array;
  stdout?: string;
  stderr?: string;
  exitCode?: number;
  rows?: Dict[];
  truncated?: boolean;
  changes?: number;
  error?: string;
}

/** A request as a test's `sent` sees it. */
export type Sent = Dict & { source?: string };

/** A request that has no canned reply. */
export interface RealRequest {
  what: string;
  /** Whether it could change something that is not undone when the test ends. */
  lasts: boolean;
  /** The fields that are masked by the entries that its answer passes through, in lower case. */
  masked: Set<string>;
  /** Those of them that this caller's scopes do not lift. */
  hidden: Set<string>;
}

/** Takes the answer to a real request in its canned form, if it has one, and the error if it failed. */
export type TakeAnswer = (answer: Reply | undefined, error?: unknown) => void;

/** A test's say in what is sent. */
export interface CannedReplies {
  /** Receives what is about to be sent, and gives a canned reply if there is one. */
  answer(sent: Sent): Reply | undefined;
  /** Throws unless it may be sent for real. If the test is being recorded, gives a function that takes the answer. */
  allow(sent: Sent, request: RealRequest): TakeAnswer | undefined;
  /** Whether all that is sent to this source gets a canned reply, so that it need not be opened. */
  covers(source: string): boolean;
}

/** Hears of one call's requests, outside a test. */
export type Recorder = Pick<CannedReplies, "answer" | "allow">;

/** One of an entry's `tests`. */
export interface ManifestTest {
  place: Place;
  input?: Dict;
  env?: Dict<string>;
  expect?: unknown;
  equals?: unknown;
  error?: string;
  user?: Dict;
  headers?: Dict<string>;
  confirm?: boolean;
  answers?: Dict;
  reply?: Reply | Reply[];
  replies?: Dict<Reply | Reply[]>;
  sent?: Dict;
  live?: boolean;
}
