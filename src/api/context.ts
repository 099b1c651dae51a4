import type { Ability, Elicit, Root, Sample, SampleRequest } from "./questions.js";
import type { ListOptions } from "./sources.js";

export type Env = Record<string, string | undefined>;
export type ListName = "tools" | "resources" | "prompts";

export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface User {
  sub: string;
  [claim: string]: unknown;
}

export interface Announcements {
  /** Notifies the clients that have subscribed to this URI. */
  resourceUpdated(uri: string): void;
  /** Tells clients to fetch a list again. */
  listChanged(list: ListName): void;
}

/**
 * A handler's second argument. When a handler asks the client a question that has no answer yet, the question throws,
 * and the handler runs again from the top once the answer arrives. Each question has a key, which identifies it from
 * one run to the next.
 */
export interface Context<State = unknown, Variables = Env> extends Announcements {
  /** What the setup module returned. */
  state: State;
  /** The variables that the manifest declares. */
  env: Variables;
  /** The claims of a caller who has signed in. */
  user?: User;
  /** W3C trace headers for the handler's own requests. Empty unless OpenTelemetry is on. */
  trace: Record<string, string>;
  /** Aborts when the client cancels the call or the call times out. */
  readonly signal: AbortSignal;
  /** Sends a log message, if the client wants that level. */
  log(level: LogLevel, data: unknown): void;
  /** Sends progress, if the client asked for it. */
  progress(done: number, total?: number, message?: string): void;
  /** Asks the user to fill in a form or to open a page. */
  elicit: Elicit;
  /** Asks the client's model. */
  sample(key: string, request: SampleRequest): Promise<Sample>;
  /** Asks for the folders that the client works in. */
  roots(key?: string): Promise<Root[]>;
  /** Whether the client can answer this kind of question. */
  can(ability: Ability): boolean;
  /** With `taskStart: handler`, ends this run and starts the task, in which the handler runs again. */
  background(): Promise<void>;
  /** Runs `work` only once in this call. Later runs of the handler get its stored JSON result. */
  once<T>(key: string, work: (idempotencyKey: string) => T | Promise<T>): Promise<T>;
}

/** The members through which a handler uses the rest of its manifest. */
export interface ManifestAccess<Sources, Call, Steps> {
  /** The manifest's sources, by name. */
  readonly sources: Sources;
  /** Calls another tool as the same caller, and gives its value. A failure throws. */
  call: Call;
  /** In a step, the values of the steps before it. */
  steps: Steps;
}

/** It is declared as a method, so that a `call` that takes only one project's tools fits it. */
type CallAnyTool = {
  call(name: string, input?: Record<string, unknown>, options?: ListOptions): Promise<unknown>;
}["call"];

/** A handler's second argument in any project. The generated `Context` knows the project's sources and tools. */
export type HandlerContext = Context & ManifestAccess<Record<string, unknown>, CallAnyTool, Record<string, unknown>>;

/** The setup module's argument. */
export interface SetupContext<Variables = Env> extends Announcements {
  env: Variables;
  /** Registers a hook to run when the server stops or reloads. Hooks run in reverse order of registration. */
  onClose(hook: () => unknown): void;
}
