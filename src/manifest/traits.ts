// What the rest of the code may know of a binding or a source, in place of its name and its spec. Traits are plain
// data, and one that does not apply is left out. Paths, URLs and words are templates, as they were written.

/** A program that is started, with its arguments. */
export interface Program {
  words: string[];
  cwd?: string;
}

/** The places in which a spec has credentials, which are secrets whether or not their variables are marked. */
export interface CredentialPlaces {
  /** Each is a credential, or a scheme such as `Bearer` and a credential. */
  values?: string[];
  /** Each may have a password, or a key in its query. */
  urls?: string[];
  login?: { username?: string; password?: string };
}

interface Needs {
  credentials?: CredentialPlaces;
  /** The packages that it loads from node_modules, which a bundle must carry. */
  packages?: string[];
  program?: Program;
}

/** The traits of one use of a binding. */
export interface Traits extends Needs {
  readOnly?: boolean;
  /** It writes, but a second run changes nothing more. */
  idempotent?: boolean;
  /** It runs the project's own code, which may do anything. */
  runsCode?: boolean;
  /** Where that code is, as in `handlers/x.ts#name`. */
  module?: string;
  /** The name of the source that it uses. */
  source?: string;
  /** Its value, if that is known: text that has no keys, one row, the rows of a read, or the outcome of a write. */
  gives?: "text" | "row" | "rows" | "changes";
  /** Its value is the author's own text or file, which need not be JSON under an inherited mask. */
  verbatim?: "text" | "file";
  /** Its numbers are exact, and come as text when they are long, unless the tool's `output` says otherwise. */
  hasDecimals?: boolean;
  /** It runs a statement that the caller wrote. */
  adHoc?: boolean;
  /** It sends a request or starts a program, for which a test's `reply` can stand in. */
  takesReply?: boolean;
  /** The file that it serves as it is. */
  file?: string;
  /** The folder whose files it serves. */
  folder?: string;
}

export interface SourceTraits extends Needs {
  /** It needs the token that the caller signed in with. */
  tradesToken?: boolean;
  /** It acts as the person who logged in, if these settings are complete. */
  login?: Record<string, unknown>;
  /** Its headers that refer to the caller's request or claims, each with its alternatives. */
  callerHeaders?: Record<string, string[]>;
  /** The keys that it reads from a test's canned reply. */
  replyKeys?: string[];
  /** Packages that it may load, and that a bundle carries only if the project depends on them. */
  optionalPackages?: string[];
  /** The URL of its database. */
  database?: string;
  /** The files and folders that it may read. */
  files?: string[];
  tls?: { ca?: string; cert?: string; key?: string };
}
