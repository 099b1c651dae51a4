import type { Dict, Path } from "../../util/json.js";

// What the page and the server say to each other.

export interface Item {
  kind: "tool" | "resource" | "prompt";
  name: string;
  uri?: string;
  /** Exactly what clients see in a list. */
  listing: Dict;
  input: Dict;
  /** 0 for an internal tool, which no model sees. */
  tokens: number;
  internal?: boolean;
  transaction?: string;
  /** These three hold a line of text for each item. */
  steps: string[];
  middleware: string[];
  masks: string[];
  /** The scopes that it needs, or that lift its masks. */
  scopes: string[];
  /** The claims that its templates need. */
  claims: string[];
  tests: TestCase[];
}

/** What a call is given. Both are JSON, in which a long number keeps its digits. */
export interface Given {
  input: string;
  /** The claims of the user that it is made as. */
  user?: string;
}

export interface TestCase extends Given {
  name: string;
  isLive?: boolean;
}

export interface TestReport {
  name: string;
  problems: string[];
  log: string;
}

/** One load of the project. */
export interface Load {
  /** Grows with each. */
  revision: number;
  /** If it failed, the last good version serves on. */
  failed: boolean;
}

export interface Snapshot extends Load {
  /** Absent until the project first loads. */
  server?: { name: string; version: string };
  items: Item[];
  problems: string[];
  /** The claim that gives a user scopes. */
  scopeClaim: string;
  /** The headers of a request that the sources read. */
  headers: string[];
}

/** One round of a call. */
export interface CallRequest {
  kind: Item["kind"];
  name: string;
  input: unknown;
  /** The claims of the user to call as. */
  user?: Dict;
  /** These are secrets, so no history has them. */
  headers?: Dict<string>;
  /** Set for a call that a view makes, which cannot reach an `internal` tool. */
  isFromView?: boolean;
  /** After the first round, the call's id. */
  id?: string;
  state?: string;
  /** Those of every round so far, by key. */
  answers: Dict<Dict>;
}

export interface Question {
  method: string;
  params: Dict;
}

/** A call as the history has it, which is without secrets. */
export interface Start extends Given {
  type: "start";
  id: string;
  at: number;
  /** The latest load at that time. */
  load: Load;
  /** Those that the user's claims gave. */
  scopes?: string[];
  /** Set if a secret was taken out of what it was given. */
  isRedacted?: boolean;
  isFromView?: boolean;
}

/** A request to a source or a program. It is told of as it is sent, and again as it ends. */
export interface Exchange {
  type: "exchange";
  index: number;
  what: string;
  /** Its path or its statement. */
  gist: string;
  sent: string;
  end?: { milliseconds: number; got: string; failed: boolean };
}

export type Note =
  | { type: "log"; level: string; data: unknown }
  | { type: "progress"; progress: number; total?: number; message?: string }
  /** Counts the requests that are too many to show. */
  | { type: "more"; count: number }
  | Exchange;

/** What is wrong with one argument. */
export interface Problem {
  path: Path;
  text: string;
}

interface Finished {
  /** Time spent running, without the waits for answers. */
  milliseconds?: number;
  /** Whether its entry can have tests. */
  isTestable?: boolean;
}

export type Ending =
  | { type: "questions"; questions: Dict<Question>; state?: string }
  | ({ type: "result"; result: Dict; nextCursor?: string } & Finished)
  | ({ type: "failure"; message: string; problems?: Problem[] } & Finished);

export type Line = Start | Note | Ending;

export interface Summary extends Start {
  status: "OK" | "Error" | "Unfinished";
}

/** A test, laid out for its entry's file as that is now. */
export interface Snippet {
  text: string;
  /** Says where to paste it, or why it has no place. */
  hint: string;
}
