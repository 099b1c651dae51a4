import { randomUUID } from "node:crypto";
import type { Caller } from "../../app/call.js";
import type { Redactor } from "../../app/redact.js";
import { UserError } from "../../util/errors.js";
import { exactJson } from "../../util/numbers.js";
import type { NamedTest } from "./as-test.js";
import type { Trace } from "./trace.js";
import type { CallRequest, Ending, Load, Note, Start, Summary } from "./wire.js";

const KEPT_CALLS = 50;
const KEPT_LOGS = 500;

export class PastCall {
  readonly start: Start;
  readonly kind: CallRequest["kind"];
  readonly name: string;
  notes: Note[] = [];
  ending?: Exclude<Ending, { type: "questions" }>;
  /** The call as a test, or why it cannot be one. */
  test: NamedTest | string = "the call has not finished";
  /** What it needs to go on after a question. */
  paused?: { trace: Trace; milliseconds: number };

  constructor(
    { kind, name, input, user, isFromView }: CallRequest,
    readonly caller: Caller | undefined,
    load: Load,
    redactor: Redactor,
  ) {
    [this.kind, this.name] = [kind, name];
    const [given, shown] = [[input, user], redactor.data([input, user]) as unknown[]];
    this.start = {
      type: "start",
      id: randomUUID(),
      at: Date.now(),
      load,
      input: exactJson(shown[0] ?? null),
      user: user && exactJson(shown[1]),
      scopes: caller?.scopes.map((scope) => redactor.text(scope)),
      isRedacted: exactJson(given) !== exactJson(shown),
      isFromView,
    };
  }

  /** Keeps what is of use afterwards: no progress, the latest logs and the last count. */
  note(note: Note): void {
    if (note.type === "progress") return;
    const alike = this.notes.filter(({ type }) => type === note.type);
    const isOutdated = note.type === "more" || (note.type === "log" && alike.length === KEPT_LOGS);
    this.notes = [...this.notes.filter((old) => !isOutdated || old !== alike[0]), note];
  }

  get summary(): Summary {
    const { ending } = this;
    const isOk = ending?.type === "result" && !ending.result.isError;
    return { ...this.start, status: isOk ? "OK" : ending ? "Error" : "Unfinished" };
  }
}

/** The latest calls, in memory. The page names one by its id, so it can choose neither a file nor what a test holds. */
export class History {
  #calls: PastCall[] = [];

  add(call: PastCall): PastCall {
    this.#calls = [call, ...this.#calls].slice(0, KEPT_CALLS);
    return call;
  }

  get(id: string | null): PastCall {
    const call = this.#calls.find(({ start }) => start.id === id);
    if (!call) throw new UserError(`Only the last ${KEPT_CALLS} calls are kept. Make this one again.`);
    return call;
  }

  /** An entry's calls, newest first. */
  of(kind: string | null, name: string | null): Summary[] {
    return this.#calls.filter((call) => call.kind === kind && call.name === name).map(({ summary }) => summary);
  }
}
