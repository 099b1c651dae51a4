import type { Context, Env, HandlerContext } from "../api/context.js";
import type { ColumnType, RecordedStatement } from "../manifest/infer/record.js";
import type { BindingSyntax, SourceSyntax } from "../manifest/syntax.js";
import type { Scope } from "../manifest/template.js";
import type { Action, Entry, Limits, Manifest, ProjectPaths } from "../manifest/types.js";
import type { Finding } from "../util/diagnostic.js";
import type { Dict } from "../util/json.js";
import type { Call, Next } from "./call.js";
import type { Door } from "./effects/door.js";
import type { Login } from "./login.js";
import type { CallTool } from "./nested.js";
import type { Redactor } from "./redact.js";
import type { Value } from "./value/value.js";

export type Handler = (input: Dict, context: HandlerContext, call: Call) => Value | Promise<Value>;

/** Gives the function that a reference such as `handlers/x.ts#name` stands for. */
export type ImportHandler = (reference: string) => Promise<(...args: never[]) => unknown>;

export interface Secrets {
  /** Of the secrets that share a `series`, only the latest few are kept. */
  add(secret: string, series?: string): void;
  /** Removes secrets. Every result gets this anyway, but a binding must do it before it cuts text, which could split one. */
  text(text: string): string;
}

/** What a binding is given when it makes an entry's handler. */
export interface BindContext<Opened = unknown> extends ProjectPaths {
  /** For a step, this has no output, and the hints of the step alone. */
  entry: Entry;
  action: Action;
  isStep: boolean;
  /** Whether a stage or a later step will look inside the value, so that it must be data and not a finished result. */
  isRead: boolean;
  /** Whether a model gets the value as it is, so that more than `limits.result` is not worth reading. */
  isShown: boolean;
  /** False if the author or the kind of entry says that it only reads. */
  mayWrite: boolean;
  limits: Limits;
  /** The milliseconds that a call may take. */
  timeoutOf(call: Call): number;
  env: Env;
  secrets: Redactor;
  /** Every request of a call goes through this. */
  door: Door;
  callTool: CallTool;
  importHandler: ImportHandler;
  source(name: string): Promise<Opened>;
  /** The pipeline of one of the action's steps. */
  stepOf(action: Action): Next;
}

/** One call's use of a source through `ctx.sources`. */
export interface SourceUse<Opened = unknown> extends Pick<BindContext, "limits" | "door"> {
  name: string;
  call: Call;
  context: Context;
  /** The milliseconds that the call may take. */
  timeout: number;
  /** Aborts when the call ends, however it ends. */
  signal: AbortSignal;
  open(): Promise<Opened>;
  /** A value as the call's code gets it. */
  lend(value: Value): unknown;
  /** What the code gives, such as a statement's parameter, as data that may be sent. */
  take(given: unknown): unknown;
}

/** A source that has been opened. */
export interface Connection {
  /** Throws if the other side cannot be reached. */
  probe(signal: AbortSignal): Promise<unknown>;
  /** Under `SourceContext.isRehearsal`, undoes the writes made since it was last called. */
  undo?(): Promise<void>;
  /** Set if it acts as the person who runs the server. */
  readonly login?: Login;
  close(): unknown;
}

/** What a source is given when it opens. `scope` holds the environment. */
export interface SourceContext extends ProjectPaths {
  /** Absent for a request that has no source. */
  name?: string;
  /** The project that is served, which may have included the source's own. */
  served?: ProjectPaths;
  scope: Scope;
  secrets: Secrets;
  /** Set for tests, whose SQL writes are undone. */
  isRehearsal?: boolean;
}

/** A way to produce an entry's value, such as `handler`, `http` or `sql`. */
export interface Binding<Spec = unknown, SourceSpec = unknown, Opened extends Connection = Connection>
  extends BindingSyntax<Spec, SourceSpec> {
  source?: SourceSyntax<SourceSpec> & {
    /** Runs on first use, and connects to nothing yet: each call connects, or reconnects, as it needs to. */
    open(spec: SourceSpec, context: SourceContext): Promise<Opened>;
    /** What handlers find in `ctx.sources`, and the name of its type in api/sources.ts. */
    handle: { type: string; make(use: SourceUse<Opened>): object };
    /** What is risky about the spec, once its variables have their values. `check` and each start report it. */
    warnings?(spec: SourceSpec, scope: Scope): Promise<Finding[]> | undefined;
  };
  /** Runs on the entry's first call. */
  bind(spec: Spec, context: BindContext<Opened>): Handler | Promise<Handler>;
  /** For a resource: calls `onChange` whenever its value may have changed, until the returned function is called. */
  watch?(spec: Spec, context: BindContext<Opened>, scope: Scope, onChange: () => void): (() => void) | undefined;
  /** For `check --live`: throws if a call could not work. It changes nothing. */
  probe?(spec: Spec, context: BindContext<Opened>, signal: AbortSignal): Promise<unknown>;
  /** For `codegen --live`: asks the source for the types that `typeOf` later finds in the record. It changes nothing. */
  describer?: {
    tables(source: Opened, signal: AbortSignal): Promise<Dict<ColumnType[]>>;
    statement(
      spec: Spec,
      within: { manifest: Manifest; entry: Entry },
      source: Opened,
      signal: AbortSignal,
    ): Promise<RecordedStatement | undefined>;
  };
}

/** The values that a template's references are looked up in. */
export function scopeOf(input: Dict, { env, user }: HandlerContext, { steps }: Call): Scope {
  return { input, env, user, steps };
}
