import type { LogLevel } from "../api/context.js";
import type { Recorder } from "../manifest/tests.js";
import type { Entry } from "../manifest/types.js";
import type { Dict } from "../util/json.js";
import type { Reader, Words } from "../util/words.js";
import type { Deadline } from "./deadline.js";
import type { Transactions } from "./effects/transaction.js";
import type { Writes } from "./effects/writes.js";
import type { Outcome } from "./outcome.js";
import type { Round } from "./replay/round.js";
import type { RequestHeaders } from "./request-headers.js";
import type { Start } from "./value/facts.js";

/** Someone who has signed in. It may be stored, so their token is not in it: see `caller-token.ts`. */
export interface Caller {
  /** What their sessions, questions, tasks and rate limits are filed under. */
  id: string;
  claims: Dict;
  scopes: string[];
}

/** Who sent a request, and how to reach them while it runs. */
export interface Requester {
  /** Absent for an MCP client. "author" is `toolsheet call`, `toolsheet test` or the playground. */
  via?: "library" | "author";
  caller?: Caller;
  /** The headers of the request that sources may send on. A task has none. */
  headers?: RequestHeaders;
  /** The name that the client gives itself. */
  client?: string;
  /** Set for a test and for the playground, which can also call `internal` tools. */
  seesInternal?: boolean;
  /** Set by the playground, to hear what the call and those within it send to sources. */
  recorder?: Recorder;
  /** Set when a call that was accepted earlier runs in the background. Times are in milliseconds. */
  job?: { id: string; timeout: number; lifetime: number };
  /** Aborts when the client cancels or goes away. */
  signal?: AbortSignal;
  capabilities?: Dict;
  /** The sealed state and the answers that resume a paused call. */
  state?: string;
  answers?: Dict;
  log?(level: LogLevel, data: unknown): void;
  progress?(update: { progress: number; total?: number; message?: string }): void;
}

export const readerOf = ({ via }: Requester): Reader => (via === "author" ? "author" : "caller");

/** What an answer does not show of its call. */
export interface Observed {
  /** The HTTP status of an upstream's last reply. */
  status?: number;
  /** Set if a limit left some of the result out. */
  isCut?: boolean;
}

export type Next = (call: Call) => Promise<Outcome>;

/** What a request asks for, and the function that answers it. */
export interface Route {
  /** The name or URI in the request. */
  target?: string;
  /** The entry that the target names, if the manifest has one. */
  entry?: Entry;
  /** The arguments in the request, for the audit log. */
  arguments?: unknown;
  run: Next;
}

/** Routes the requests of one method. The params have been checked by `mcp/message.ts`. */
export type Router = (params: Dict, requester?: Requester) => Route;

/** One request on its way through the pipeline. Stages fill in the optional members for those after them. */
export interface Call {
  method: string;
  params: Dict;
  requester: Requester;
  route: Route;
  /** The entry's input as it was sent. */
  sent: unknown;
  /** The same after `validate`: repaired, and with its defaults. */
  input: Dict;
  /** The arguments that the server added to the tool, which `validate` takes out of the input. */
  added?: Dict;
  /** Set if a client can read on from this call's value: see `cursor/start.ts`. `steps` is the way to this call. */
  paging?: {
    steps: number[];
    start?: Start;
    /** Set by a binding whose source has a further page, which no cursor leads to. */
    hasUnreadPage?: boolean;
  };
  /** Set if the client gets only some keys of each item, so that more items fit in a result than their size suggests. */
  isNarrowed?: boolean;
  /** The resource that is being read. */
  uri?: string;
  /** W3C trace headers for outgoing requests. */
  trace?: Dict<string>;
  /** Set by an observer that wants it filled in. Its steps share it. */
  observed?: Observed;
  deadline?: Deadline;
  /** What it has changed for good, or may have. */
  writes: Writes;
  /** Set once its binding has given a value. */
  hasRun?: boolean;
  /** Set if an earlier round had started it. */
  isRepeat?: boolean;
  /** Set by a binding that can describe its progress better than `writes` does. Its text ends a failure's message. */
  explain?(): Words;
  /** The call's entry, if one of that entry's masks applies to the caller. */
  maskedBy?: Entry;
  /** For a nested call or a step, the call that it is part of. */
  parent?: Call;
  /** For a step, whose route is its entry's: the values that it gets of those before it. */
  steps?: Dict;
  /** The open transactions that it joins, by source. */
  transactions?: Transactions;
  /** How many transactions its own code has open. */
  openTransactions?: number;
  /** Made when the call first asks a question, or is resumed. */
  round?: Round;
  /** What `ctx.background()` does, if an extension offers it. */
  background?(): Promise<void>;
  /** For a binding to await between two parts of its work. It rejects if the rest is to run later, as after a question. */
  checkpoint?(): Promise<void>;
}

/** One policy. It may answer by itself, or call `next` and change what comes back. */
export type Stage = (call: Call, next: Next) => Promise<Outcome>;

export function mayUse({ scopes }: Entry, { caller }: Requester): boolean {
  return !caller || !scopes || scopes.every((scope) => caller.scopes.includes(scope));
}
