import type { StatementTypes } from "../../../manifest/infer/record.js";
import { inDoubt, messageOf, worded } from "../../../util/errors.js";
import type { Link, Query, Rows, SavepointVerb } from "../dialect.js";
import type { Filled } from "../statement.js";
import { type Host, type Script, type Start, startProcess, startThread } from "./hosts.js";
import type { Job, Reply, Result, WorkerState } from "./jobs.js";
import type { Turns } from "./turns.js";

interface WorkerOptions extends Script {
  /** The database's name, for messages. */
  engine: string;
  /** A sentence on why the process might end by itself. */
  likelyCause: string;
  /** Whether a thread may stand in where no process can be started, as in some Electron apps. */
  mayUseThread?: boolean;
  /** If it is given, a turn is held for each job, or from `begin` to the end of that transaction. */
  turns?: Turns;
}

/** Runs statements in a worker, since the engine blocks the thread that it runs on. */
export class WorkerLink implements Link {
  isOpen = true;
  #host?: Host;
  readonly #ready: Promise<void>;
  #isReady = false;
  readonly #ended: string;
  #state: WorkerState = { inTransaction: false, isSpent: false };
  #answer?: (reply: Reply) => void;
  #turn?: ReturnType<Turns["take"]>;

  constructor(private readonly options: WorkerOptions) {
    const { engine, likelyCause, mayUseThread } = options;
    this.#ended = `the ${engine} process ended. ${likelyCause}`;
    this.#ready = this.#start(startProcess)
      .catch((error) => (mayUseThread && this.isOpen ? this.#start(startThread) : Promise.reject(error)))
      .catch((error) => this.#fail(error));
  }

  run(query: Query): Promise<Rows> {
    const commits = query.write && !this.#state.inTransaction;
    return this.#send({ kind: "run", query }, commits) as Promise<Rows>;
  }

  async prepare(statement: Filled, write: boolean): Promise<StatementTypes> {
    return (await this.#send({ kind: "prepare", statement, write })) as StatementTypes;
  }

  async begin(): Promise<void> {
    await this.#send({ kind: "begin" });
  }

  async savepoint(verb: SavepointVerb, name: string): Promise<void> {
    await this.#send({ kind: "savepoint", verb, name });
  }

  async commit(): Promise<void> {
    await this.#send({ kind: "commit" }, true);
  }

  async reset(): Promise<void> {
    if (this.#state.inTransaction) await this.#send({ kind: "rollback" });
    if (this.#state.isSpent) await this.close();
  }

  async close(): Promise<void> {
    this.#end(`the ${this.options.engine} process was stopped`);
  }

  /** Rejects if the worker ends before it is ready. */
  #start(start: Start): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#host = start(
        this.options,
        (message) => {
          if (message !== "ready") return this.#answer?.(message);
          this.#isReady = true;
          resolve();
        },
        (error) => (this.#isReady ? this.#fail(error) : reject(error)),
      );
    });
  }

  #fail(error?: unknown): void {
    this.#end(error ? `the ${this.options.engine} process failed: ${messageOf(error)}` : this.#ended);
  }

  /** `commits` says that this job can change the file for good. */
  async #send(job: Job, commits = false): Promise<Result> {
    if (!this.isOpen) throw new Error(this.#ended);
    this.#turn ??= this.options.turns?.take(commits || job.kind === "begin");
    let isSent = false;
    const { result, error, mayHaveWritten, state } = await new Promise<Reply>((resolve) => {
      this.#answer = resolve;
      const send = () => {
        isSent = this.isOpen;
        if (isSent) this.#host?.send(job);
      };
      if (this.#isReady && !this.#turn) send();
      else void Promise.all([this.#ready, this.#turn?.ready]).then(send);
    });
    this.#answer = undefined;
    this.#state = state;
    if (!state.inTransaction) this.#endTurn();
    if (error === undefined) return result;
    throw isSent && commits && mayHaveWritten ? inDoubt(worded(Error, error)) : worded(Error, error);
  }

  #endTurn(): void {
    this.#turn?.end();
    this.#turn = undefined;
  }

  #end(error: string): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#host?.stop();
    this.#endTurn();
    this.#answer?.({ error, mayHaveWritten: true, state: { inTransaction: false, isSpent: true } });
  }
}
