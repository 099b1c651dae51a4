import type { Env } from "../api/context.js";
import type { Action, Entry, Limits, Manifest, Project, Server } from "../manifest/types.js";
import type { ImportHandler } from "./binding.js";
import type { Stage } from "./call.js";
import type { AllTools } from "./catalog.js";
import type { ProjectContext } from "./context.js";
import type { Log } from "./log.js";
import type { Login } from "./login.js";
import type { Redactor } from "./redact.js";
import type { Seal } from "./replay/seal.js";
import type { MakePresenter } from "./results/presenter.js";
import type { Running } from "./running.js";
import type { Store } from "./store.js";

/** One of an entry's bindings, with the rules for running it. Each operation gets a pipeline of its own. */
export interface Operation {
  entry: Entry;
  action: Action;
  /** The entry's rules, for its main binding. Its `complete` and `list` bindings have none of these. */
  policy: Partial<Pick<Entry, "input" | "added" | "confirm" | "rateLimit" | "settings">>;
  /** The server's limits, with the entry's own on top. */
  limits: Limits;
  presenter: MakePresenter;
  /** Set if another tool gets its value, and not a client. */
  isNested?: boolean;
}

/** What the stages of all operations share. */
export interface StageContext {
  server: Server;
  env: Env;
  redactor: Redactor;
  log: Log;
  store: Store;
  seal: Seal;
  running: Running;
  /** That of the operation's own project, as `env` is. */
  project: ProjectContext;
  /** That of an included project, or else of the one that is served. */
  projectOf(included?: Project): ProjectContext;
  importHandler: ImportHandler;
  allTools: AllTools;
  /** By the name of each source that acts as the person. */
  logins: Map<string, () => Promise<Login | undefined>>;
  sourceTraits: Manifest["sourceTraits"];
  isTest: boolean;
}

/** Makes an operation's stage, or nothing if the operation has no use for it. */
export type MakeStage = (operation: Operation, context: StageContext) => Stage | undefined;
