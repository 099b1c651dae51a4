import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ToolError } from "../../api/errors.js";
import { digest } from "../../util/cache.js";
import { canonicalJson, type Dict, isObject, own } from "../../util/json.js";
import { listSome } from "../../util/text.js";
import type { Words } from "../../util/words.js";
import { forAuthor, serverFault } from "../../util/words.js";
import { Fault } from "../fault.js";
import type { Failure, Question } from "../outcome.js";
import { failed } from "../outcome.js";
import { type Item, Journal, writeIn } from "./journal.js";
import type { Memory } from "./memory.js";
import { type Asking, CAPABILITY_OF, isAble, NEED_OF } from "./questions.js";
import { Turns } from "./turns.js";

const MAX_ROUNDS = 50;
/**
 * A new write waits for work beside it to come to the writes of earlier runs: for as long as those runs took, and then
 * for this long after the last that it came to.
 */
const [CATCH_UP_MS, LOOK_MS] = [1000, 5];

/** What a call shares with the calls and steps that it runs. */
interface Run {
  requester: { capabilities?: Dict; answers?: Dict };
  memory: Memory;
  /** The keys of the questions that this run has come to, and of those that have no answer yet. */
  used: Set<string>;
  open: Map<string, Question>;
  /** The prefixes of the work that an `askForAll` has stopped. */
  waiting: string[];
  turns: Turns;
  /** How many outcomes this run has had. */
  outcomes: number;
  startedAt: number;
  fault?: Failure;
  /** Set by `pause`. */
  lifetime?: number;
  /** What stopped the last run, until this one has come as far. */
  stoppedAt?: "question" | "pause";
}

export class MissingCapabilityError extends Fault {
  constructor(
    words: Words,
    readonly requiredCapabilities: Dict,
  ) {
    super(words);
  }
}

export function cannotAsk(method: Question["method"], needs: Asking["needs"]): Error {
  const message = forAuthor(
    `This call needs an answer to ${method}, which this client cannot give.`,
    `This call needs to ${NEED_OF[needs]}, which this client cannot do, so it stopped there. Tell the person that it needs another client.`,
  );
  return new MissingCapabilityError(message, CAPABILITY_OF[needs]);
}

/** One run of a handler: answers the questions that it can from memory, and collects the rest. */
export class Round {
  readonly #working = new Set<Promise<unknown>>();

  private constructor(
    private readonly run: Run,
    readonly journal: Journal,
    /** Whether `pause` stops this work. Otherwise the pause waits for it, and its outcome is remembered. */
    private readonly heedsPause = true,
  ) {}

  static start(requester: Run["requester"] & { job?: { id: string } }, mayPause: boolean, earlier?: Memory): Round {
    const memory = earlier ?? { id: requester.job?.id ?? randomUUID(), round: 0, asked: {}, journal: { list: [] } };
    const stoppedAt = earlier && (Object.keys(requester.answers ?? {}).length > 0 ? "question" : "pause");
    const run: Run = {
      requester,
      memory,
      used: new Set(),
      open: new Map(),
      waiting: [],
      turns: new Turns(),
      outcomes: 0,
      startedAt: Date.now(),
      stoppedAt,
    };
    return new Round(run, new Journal(memory.journal, mayPause));
  }

  /** The round of a nested call or a step. Its questions go out with ours, under keys that open with its prefix. */
  within(journal: Journal, isStep = false): Round {
    // A step can call `ctx.background()` for its entry, and a nested call cannot.
    return new Round(this.run, journal, isStep && this.heedsPause);
  }

  get isResumed(): boolean {
    return this.run.memory.round > 0;
  }

  /**
   * Gives the answer if it is known, and otherwise notes the question and rejects. `within` is the work that asks. A first
   * request may bring answers along; with `strict`, an answer counts only if we did send its question.
   */
  ask(
    given: string,
    { needs, read, about = "", ...question }: Asking,
    within: Journal,
    strict = false,
  ): Promise<unknown> {
    if (typeof given !== "string") throw new TypeError('A question\'s first argument is its key, such as "name".');
    const { run } = this;
    // A key that is used again, as in a loop, is another question.
    let key = this.journal.prefix + given;
    for (let count = 2; run.used.has(key); count++) key = `${this.journal.prefix}${given}#${count}`;
    run.used.add(key);
    within.noteQuestion(key);
    const { asked, round } = run.memory;
    const fingerprint = digest(canonicalJson(question) + about);
    const earlier = own(asked, key);
    const wasAsked = earlier?.question === fingerprint;
    if (wasAsked && "value" in earlier) return Promise.resolve(structuredClone(earlier.value));

    const answer = wasAsked || (round === 0 && !strict) ? own(run.requester.answers, key) : undefined;
    if (answer !== undefined) {
      const reading = isObject(answer) ? read(answer) : { problem: "it must be an object" };
      if ("value" in reading) {
        asked[key] = { question: fingerprint, value: reading.value };
        run.stoppedAt = undefined;
        return Promise.resolve(structuredClone(reading.value));
      }
      run.fault ??= { failure: "bad-answer", message: `The answer to "${key}" is invalid: ${reading.problem}` };
    } else if (!isAble(run.requester.capabilities, needs)) {
      return quietRejection(cannotAsk(question.method, needs));
    } else if (round >= MAX_ROUNDS) {
      const message = `Still asking "${key}" after ${MAX_ROUNDS} rounds. A question must be the same in every run: put what varies in ctx.once.`;
      run.fault ??= failed(
        "failed",
        serverFault(`This call was still asking after ${MAX_ROUNDS} rounds, so it was stopped.`, message),
      );
    } else {
      asked[key] = { question: fingerprint };
      run.open.set(key, question);
    }
    within.stop();
    return quietRejection(new ToolError(`The handler will run again when "${key}" is answered.`));
  }

  /** Stops for a question that is sent once, however many parts of the call need it. A stage reads its answer. */
  askForAll(key: string, { method, params }: Question, within: Journal): void {
    this.run.memory.asked[key] = { question: "" };
    this.run.open.set(key, { method, params });
    this.run.waiting.push(this.journal.prefix);
    within.stop();
  }

  /** Whether an earlier run stopped for this `askForAll`. */
  hasAsked(key: string): boolean {
    return Object.hasOwn(this.run.memory.asked, key) && !this.run.open.has(key);
  }

  /** The place of a new outcome among all of the call's. */
  nextTurn(): number {
    return this.run.memory.round * 2 ** 32 + ++this.run.outcomes;
  }

  /** Resolves when it is an item's turn to give its outcome again. */
  replay({ asked = [], at = 0 }: Item): Promise<void> {
    for (const key of asked) this.run.used.add(key);
    return this.run.turns.wait(at);
  }

  /**
   * Call this before a new write. One that comes in place of an earlier write would make the same change twice, so it
   * fails the call, unless work beside it is about to meet the earlier one.
   */
  async catchUp(journal: Journal, source?: string, holdsLock = false): Promise<void> {
    // A nested call or a `once` has no source, and may write to any.
    const isInTheWay = (item: Item) =>
      (!item.isOptional || this.run.stoppedAt !== undefined) && (!source || !item.source || item.source === source);
    const inTheWay = () => [...journal.unmetWrites].filter((item) => isInTheWay(item) && !(holdsLock && item.isLocked));
    for (let waited = 0; inTheWay().length > 0 && !this.interrupts(journal); ) {
      const { size } = journal.unmetWrites;
      await sleep(LOOK_MS);
      const isEarly = Date.now() < this.run.startedAt + (this.run.memory.took ?? 0);
      waited = isEarly || journal.unmetWrites.size < size ? 0 : waited + LOOK_MS;
      if (waited >= CATCH_UP_MS) this.#diverge(inTheWay());
    }
    this.throwIfInterrupted(journal);
  }

  /** Call this when some work has ended. If it has not met every write that it made before, the call fails. */
  demandMet(journal: Journal): void {
    this.#diverge([...journal.unmetWrites].filter(({ isOptional }) => !isOptional));
    if (this.run.fault) this.throwIfInterrupted(journal);
  }

  #diverge(unmet: Item[]): void {
    if (unmet.length === 0) return;
    const writes = listSome([...new Set(unmet.map(writeIn))], 3);
    const message = `This call ran again, after a question or as a task, and did not come to ${writes} with the same values as before, so it was stopped. Put what differs between runs, such as the time or a read that is not made through ctx, in ctx.once.`;
    const cause =
      "This call went on differently after it had paused, so it was stopped before it could make a change twice.";
    this.run.fault ??= failed("failed", serverFault(cause, message));
  }

  /** A key that is the same in every run of this work, and for no other work. */
  idempotencyKey({ prefix }: Journal): string {
    return digest(`${this.run.memory.id} ${prefix.slice(0, -1)}`);
  }

  doneInFirstFormat(key: string): { value?: unknown } | undefined {
    return own(this.run.memory.done, this.journal.prefix + key);
  }

  /** Makes a pause wait for some work, so that its outcome is remembered. */
  track<T>(work: Promise<T>): Promise<T> {
    const leave = () => this.#working.delete(work);
    this.#working.add(work);
    work.then(leave, leave);
    return work;
  }

  /** Stops this run with no question, so that another can go on later. Its state lasts for `lifetime` milliseconds. */
  pause(lifetime: number, within: Journal): Promise<never> {
    this.run.lifetime = lifetime;
    within.stop();
    return quietRejection(new ToolError("The handler will run again as a task."));
  }

  /** Notes that this run has reached the point where an earlier one called `pause`. */
  resume(): void {
    if (this.run.stoppedAt === "pause") this.run.stoppedAt = undefined;
  }

  /** Whether a question or a pause has stopped this run. If so, what the handler returns or throws is ignored. */
  get isInterrupted(): boolean {
    const { fault, lifetime, open, waiting } = this.run;
    return (
      fault !== undefined ||
      (lifetime !== undefined && this.heedsPause) ||
      (open.size > 0 && [...open.keys(), ...waiting].some((key) => key.startsWith(this.journal.prefix)))
    );
  }

  /** The same, for the work of one journal. A `once` that has started goes on past a question beside it. */
  interrupts(within: Journal): boolean {
    return this.isInterrupted && (within === this.journal || within.isStopped || this.run.fault !== undefined);
  }

  /** A handler that has caught the error of an open question must not go on to write. `within` is the work that would. */
  throwIfInterrupted(within = this.journal): void {
    if (!this.interrupts(within)) return;
    within.stop();
    throw new ToolError("The handler will run again when its question is answered.");
  }

  /** Resolves when all the tracked work has ended. */
  async settled(): Promise<void> {
    while (this.#working.size > 0) await Promise.allSettled(this.#working);
  }

  /** Why an interrupted run stopped, and what the next one needs. */
  ending(): Failure | { questions: Dict<Question>; memory: Memory; lifetime?: number } {
    const { fault, open, memory, lifetime, startedAt } = this.run;
    if (fault) return fault;
    return {
      questions: Object.fromEntries(open),
      memory: { ...memory, round: memory.round + 1, took: Math.max(memory.took ?? 0, Date.now() - startedAt) },
      lifetime: open.size === 0 ? lifetime : undefined,
    };
  }
}

/** A handler may ask several questions and await only the first, which must not count as an unhandled rejection. */
function quietRejection(error: Error): Promise<never> {
  const rejection = Promise.reject(error);
  rejection.catch(() => {});
  return rejection;
}
