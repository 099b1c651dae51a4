import { setImmediate as nextTurn } from "node:timers/promises";
import type { App } from "../app/app.js";
import { stopError } from "../mcp/message.js";
import { within } from "../util/within.js";

const SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;

export interface Listener {
  stopped: Promise<void>;
  stop(): Promise<void>;
}

/** Fails the calls that have outlived the grace period, and resolves once their errors are on their way. */
export async function interruptCalls(app: App): Promise<void> {
  app.interrupt(stopError());
  // One turn frees the places under concurrency limits, and the next lets those answers reach the transport.
  await nextTurn();
  await nextTurn();
}

/** Serves until the listener stops or a signal asks it to, then closes the app. A second signal does not wait. */
export async function runUntilStopped(app: App, listener: Listener): Promise<void> {
  let signals = 0;
  const onSignal = () => {
    if (++signals > 1) process.exit(1);
    // A task that started while the last calls drain might be cut off, so it is left to another replica.
    if (app.store.redis) void app.stop();
    void listener.stop();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  await listener.stopped;
  const { grace } = app.manifest.server;
  await within(grace, app.stop());
  await within(grace, app.close());
  for (const signal of SIGNALS) process.off(signal, onSignal);
}
