import { type Context, type Env, type HandlerContext, LOG_LEVELS, type User } from "../api/context.js";
import type { Dict } from "../util/json.js";
import type { Call } from "./call.js";
import { journalOf, mayPause, roundOf } from "./effects/frame.js";
import type { Events } from "./events.js";
import type { CallTool } from "./nested.js";
import type { Redactor } from "./redact.js";
import { once } from "./replay/perform.js";
import { type Asking, elicitation, isAble, ROOTS, sampling } from "./replay/questions.js";
import { plainOf } from "./results/encode.js";
import { usable } from "./value/facts.js";
import { Loan } from "./value/lend.js";
import { lendValue } from "./value/returned.js";
import { data } from "./value/value.js";

/** What is the same in the context of every call. */
export interface ProjectContext {
  state: unknown;
  env: Env;
  events: Events;
  redactor: Redactor;
  callTool: CallTool;
  /** Makes a call's `ctx.sources`. It is absent if the manifest has none. */
  sourcesFor?(call: Call, context: Context, loan: Loan): Dict;
}

const NOTHING = Object.freeze({});

/** A handler's second argument. Its members are own properties, so that it can be destructured and spread. */
export class CallContext implements HandlerContext {
  // All contexts share this getter. One made for each call would keep its request in memory until a full collection.
  static readonly #SIGNAL: PropertyDescriptor = {
    enumerable: true,
    get(this: CallContext) {
      return this.#call.deadline?.signal;
    },
  };
  static readonly #SOURCES: PropertyDescriptor = {
    enumerable: true,
    get(this: CallContext) {
      // The code may ask a question later, so its requests must be remembered.
      if (mayPause(this.#call)) roundOf(this.#call);
      this.#sources ??= this.#project.sourcesFor?.(this.#call, this, this.#loan);
      return this.#sources;
    },
  };
  static readonly #STEPS: PropertyDescriptor = {
    enumerable: true,
    get(this: CallContext) {
      this.#steps ??= this.#loan.lend(this.#call.steps);
      return this.#steps;
    },
  };

  /** What the code that has this context has been given. */
  static loanOf(context: HandlerContext): Loan {
    return (context as CallContext).#loan;
  }

  declare readonly sources: Dict;
  declare readonly steps: Dict;
  declare readonly signal: AbortSignal;
  readonly state: unknown;
  readonly env: Env;
  readonly user?: User;
  readonly trace: Context["trace"];
  readonly resourceUpdated: Context["resourceUpdated"];
  readonly listChanged: Context["listChanged"];
  readonly #call: Call;
  readonly #project: ProjectContext;
  readonly #loan: Loan;
  #sources?: Dict;
  #steps?: unknown;

  constructor(call: Call, project: ProjectContext, loan = new Loan(call)) {
    const { state, env, events } = project;
    const { caller } = call.requester;
    this.state = state;
    this.env = env;
    this.user = caller && (structuredClone(caller.claims) as User);
    this.trace = call.trace ?? {};
    this.resourceUpdated = events.resourceUpdated;
    this.listChanged = events.listChanged;
    this.#call = call;
    this.#loan = loan;
    this.#project = project;
    if (call.steps) Object.defineProperty(this, "steps", CallContext.#STEPS);
    else this.steps = NOTHING;
    if (project.sourcesFor) Object.defineProperty(this, "sources", CallContext.#SOURCES);
    else this.sources = NOTHING;
    Object.defineProperty(this, "signal", CallContext.#SIGNAL);
  }

  readonly log: Context["log"] = (level, given) => {
    if (!LOG_LEVELS.includes(level))
      throw new TypeError(`log takes a level, then the data. Levels: ${LOG_LEVELS.join(", ")}.`);
    const body = this.#loan.take(given instanceof Error ? given.message : given);
    this.#call.requester.log?.(level, plainOf(body, this.#project.redactor));
  };

  readonly progress: Context["progress"] = (progress, total, message) => {
    if (this.#call.deadline?.hasEnded) return;
    this.#call.requester.progress?.({ progress, total, message: message && this.#project.redactor.text(message) });
  };

  readonly can: Context["can"] = (ability) => isAble(this.#call.requester.capabilities, ability);

  // The casts hold because each kind of question has a reader that checks its answer and gives it the declared type.
  readonly elicit = ((key: string, question: Parameters<typeof elicitation>[0]) =>
    this.#ask(key, elicitation(question ?? {}))) as Context["elicit"];
  readonly sample = ((key, request) => this.#ask(key, sampling(request ?? {}))) as Context["sample"];
  readonly roots = ((key = "roots") => this.#ask(key, ROOTS)) as Context["roots"];
  readonly background = () => this.#call.background?.() ?? Promise.resolve();
  readonly once = (async (key, work) =>
    this.#loan.lend(await once(this.#call, key, async (id) => this.#loan.take(await work(id))))) as Context["once"];
  readonly call: HandlerContext["call"] = async (name, input = {}, options) => {
    const body = await this.#project.callTool(this.#call, name, usable(this.#loan.take(input)), {
      partial: options?.partial,
    });
    return lendValue(data(body), this.#loan);
  };

  #ask(key: string, question: Asking): Promise<unknown> {
    return roundOf(this.#call).ask(key, question, journalOf(this.#call));
  }
}
