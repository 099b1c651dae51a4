import { type ChildProcess, type ForkOptions, fork } from "node:child_process";
import { inDoubt, messageOf } from "../../../util/errors.js";
import type { Link, Query, Rows, SavepointVerb } from "../dialect.js";
import type { Filled } from "../statement.js";
import type { Job, Reply, WorkerState } from "./jobs.js";
import type { Turns } from "./turns.js";

interface WorkerOptions extends Pick<ForkOptions, "cwd" | "env"> {
  /** The database's name, for messages. */
  engine: string;
  /** A sentence on why the process might end by itself. */
  likelyCause: string;
  script: string;
  argument: string;
  /** If it is given, a turn is held for each job, or from `begin` to the end of that transaction. */
  turns?: Turns;
}

/** Runs statements in a child process, which can be stopped in mid-query, and whose crash spares the server. */
export class WorkerLink implements Link {
  isOpen = true;
  readonly #worker: ChildProcess;
  readonly #ended: string;
  #state: WorkerState = { inTransaction: false, isSpent: false };
  #answer?: (reply: Reply) => void;
  #turn?: ReturnType<Turns["take"]>;

  constructor(private readonly options: WorkerOptions) {
    const { engine, likelyCause, script, argument, cwd, env } = options;
    this.#ended = `the ${engine} process ended. ${likelyCause}`;
    this.#worker = fork(script, [argument], {
      cwd,
      env,
      serialization: "advanced",
      execArgv: [],
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    this.#worker.on("message", (reply: Reply) => this.#answer?.(reply));
    this.#worker.on("error", (error) => this.#end(`the ${engine} process failed: ${messageOf(error)}`));
    this.#worker.on("exit", () => this.#end(this.#ended));
    // An idle worker must not keep the server alive. During a call, the call's timer does that.
    this.#worker.unref();
    // Bun's channel has no `unref`.
    this.#worker.channel?.unref?.();
  }

  async run(query: Query): Promise<Rows> {
    const commits = query.write && !this.#state.inTransaction;
    return (await this.#send({ kind: "run", query }, commits)) as Rows;
  }

  async prepare(statement: Filled, write: boolean): Promise<void> {
    await this.#send({ kind: "prepare", statement, write });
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

  /** `commits` says that this job can change the file for good. */
  async #send(job: Job, commits = false): Promise<Rows | undefined> {
    if (!this.isOpen) throw new Error(this.#ended);
    this.#turn ??= this.options.turns?.take(commits || job.kind === "begin");
    let isSent = false;
    const { result, error, mayHaveWritten, ...state } = await new Promise<Reply>((resolve) => {
      this.#answer = resolve;
      void Promise.resolve(this.#turn?.ready).then(() => {
        isSent = this.isOpen;
        if (isSent) this.#worker.send(job);
      });
    });
    this.#answer = undefined;
    this.#state = state;
    if (!state.inTransaction) this.#endTurn();
    if (error === undefined) return result;
    throw isSent && commits && mayHaveWritten ? inDoubt(error) : new Error(error);
  }

  #endTurn(): void {
    this.#turn?.end();
    this.#turn = undefined;
  }

  #end(error: string): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#worker.kill("SIGKILL");
    this.#endTurn();
    this.#answer?.({ error, mayHaveWritten: true, inTransaction: false, isSpent: true });
  }
}
