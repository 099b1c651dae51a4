import type { Call, Requester } from "../../app/call.js";
import { journalOf, roundOf } from "../../app/effects/frame.js";
import type { ExtensionContext } from "../../app/extension.js";
import type { Answer } from "../../app/outcome.js";
import { type Entry, isReadOnly } from "../../manifest/types.js";
import { stopError } from "../../mcp/message.js";
import { within } from "../../util/within.js";
import { taskSettings } from "./settings.js";
import { type Step, stepOf, type Task } from "./task.js";

/** The time for a call to end by itself once the last of its requests has been answered. */
const LAST_WORDS_MS = 100;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** "lost" means that the task has expired, or is no longer this run's. "cut off" means by the end of the process. */
export type Ending = Answer | "cancelled" | "not begun" | "cut off" | "lost";

/** One step of a task, as a request to the app. */
export class Run {
  readonly step: Step;
  progress?: string;
  hasEnded = false;
  readonly #abort = new AbortController();
  readonly #ending: Promise<Ending>;
  #resolve: (ending: Ending) => void = () => {};
  #call?: Call;
  #isCancelled = false;
  #isCutOff = false;
  /** Whether a write was waiting for its reply when the task was cancelled. */
  #wasSending = false;

  constructor(
    private readonly app: ExtensionContext,
    private readonly task: Task,
    readonly tool?: Entry,
  ) {
    this.step = stepOf(task);
    this.#ending = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  get mayHaveWritten(): boolean {
    return this.#hasBegun && this.tool !== undefined && !isReadOnly(this.tool);
  }

  async start(): Promise<Ending> {
    if (this.hasEnded) return this.#ending;
    const { id, params, caller, client, capabilities, state, answers, expiresAt } = this.task;
    const { timeout, retention } = taskSettings(this.app.manifest.server);
    const progress: Requester["progress"] = ({ message, progress, total }) => {
      this.progress = message ?? [progress, total].filter((part) => part !== undefined).join(" of ");
    };
    const job = { id, timeout, lifetime: retention };
    const requester = { job, signal: this.#abort.signal, caller, client, capabilities, state, answers, progress };
    const expiry = setTimeout(() => this.lose(), Math.min(expiresAt - Date.now(), LONGEST_TIMER_MS));
    void this.app
      .request("tools/call", structuredClone(params), requester)
      .then((answer) => this.#end(this.#judge(answer)));
    return this.#ending.finally(() => clearTimeout(expiry));
  }

  /** `shouldHandOver` says whether to leave the rest of the work to another process. */
  begin(call: Call, shouldHandOver: () => boolean): void {
    this.#call = call;
    call.background = async () => call.round?.resume();
    call.checkpoint = async () => {
      const journal = shouldHandOver() ? journalOf(call) : undefined;
      if (journal?.isRecording) await roundOf(call).pause(this.task.expiresAt - Date.now(), journal);
    };
  }

  async cancel(): Promise<void> {
    if (this.#isCancelled) return;
    this.#isCancelled = true;
    const unanswered = this.#call?.writes.unanswered ?? [];
    if (unanswered.length > 0) {
      // An abort would not stop these, and would leave nobody to hear when they are over.
      this.#wasSending = true;
      this.#call?.deadline?.drain();
      await Promise.allSettled(unanswered);
      await within(LAST_WORDS_MS, this.#ending);
    }
    if (!this.hasEnded) this.#abort.abort();
    if (!this.mayHaveWritten) this.#end("cancelled");
  }

  /** Ends it if it has done nothing yet. */
  giveBack(): void {
    if (!this.#hasBegun) this.#drop("not begun");
  }

  /** Ends it at once, through its own call, so that the audit log hears of it. Gives false if it had ended. */
  cutOff(): boolean {
    if (this.hasEnded) return false;
    this.#isCutOff = true;
    const deadline = this.#call?.deadline;
    if (deadline) deadline.end(stopError());
    else this.#drop("cut off");
    return true;
  }

  lose(): void {
    this.#drop("lost");
  }

  /** A tool that is no longer declared a task does not say when it begins. */
  get #hasBegun(): boolean {
    return this.#call !== undefined || !this.tool?.settings?.task;
  }

  #judge(answer: Answer): Ending {
    if (this.#isCutOff && "failure" in answer) return "cut off";
    if (!this.#isCancelled) return answer;
    const isWhole = "result" in answer && !this.#abort.signal.aborted;
    // Its handler may be running on past a timeout, or a request of its may have got no reply.
    const mayGoOn =
      this.#call?.deadline?.work !== undefined || (this.#wasSending && this.#call?.writes.written?.isInDoubt);
    return isWhole || (mayGoOn && "failure" in answer) ? answer : "cancelled";
  }

  #drop(ending: Ending): void {
    if (!this.hasEnded) this.#abort.abort();
    this.#end(ending);
  }

  #end(ending: Ending): void {
    this.hasEnded = true;
    this.#resolve(ending);
  }
}
