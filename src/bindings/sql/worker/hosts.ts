// Where a worker's script runs.

import { type ForkOptions, fork } from "node:child_process";
import { Worker } from "node:worker_threads";
import type { Job, Message } from "./jobs.js";
import { type Packed, pack, unpack } from "./wire.js";

export interface Script extends Pick<ForkOptions, "cwd" | "env"> {
  script: string;
  argument: string;
}

export interface Host {
  send(job: Job): void;
  stop(): void;
}

/** `onEnd` may be called twice. An idle host does not keep the server alive: during a call, the call's timer does. */
export type Start = (script: Script, onMessage: (message: Message) => void, onEnd: (error?: Error) => void) => Host;

/** A process can be stopped in mid-query, and its crash spares the server. */
export const startProcess: Start = ({ script, argument, cwd, env }, onMessage, onEnd) => {
  const child = fork(script, [argument], {
    cwd,
    env,
    execArgv: [],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  child.on("message", (packed: Packed<Message>) => onMessage(unpack(packed)));
  child.on("error", onEnd);
  child.on("exit", () => onEnd());
  child.unref();
  // Bun's channel has no `unref`.
  child.channel?.unref?.();
  return { send: (job) => child.send(pack(job)), stop: () => child.kill("SIGKILL") };
};

/** A thread ends only after its job. `terminate` would not stop native code either, and can abort the whole process. */
export const startThread: Start = ({ script, argument }, onMessage, onEnd) => {
  const thread = new Worker(script, { argv: [argument], execArgv: [] });
  thread.on("message", onMessage);
  thread.on("error", onEnd);
  thread.on("exit", () => onEnd());
  thread.unref();
  return { send: (job) => thread.postMessage(job), stop: () => thread.postMessage("stop") };
};
