// Ends each program together with whatever it has started, at the latest when this process ends.

import { type ChildProcess, spawnSync } from "node:child_process";
import { join } from "node:path";

export const HAS_GROUPS = process.platform !== "win32";
/** A terminal sends these to its own process group, which a program has left. On Windows it gets them too. */
const SIGNALS = HAS_GROUPS ? (["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const) : [];

const running = new Set<ChildProcess>();
process.on("exit", () => running.forEach(endGroup));

/** A signal that nobody else listens for ends the process with no `exit` event. */
function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 0) return;
  running.forEach(endGroup);
  process.kill(process.pid, signal);
}

function stopListeningIfIdle(): void {
  if (running.size === 0) for (const signal of SIGNALS) process.off(signal, onSignal);
}

/** Listens before the program starts, since a signal just after its start would otherwise leave it running. */
export function startGroup(start: () => ChildProcess): ChildProcess {
  // The listener comes first and is gone once it runs, so that it and the others count only each other.
  for (const signal of SIGNALS)
    if (!process.listeners(signal).includes(onSignal)) process.prependOnceListener(signal, onSignal);
  try {
    const child = start();
    running.add(child);
    return child;
  } finally {
    stopListeningIfIdle();
  }
}

export function endGroup(child: ChildProcess): void {
  if (!running.delete(child)) return;
  try {
    if (child.pid === undefined) return;
    if (HAS_GROUPS) process.kill(-child.pid, "SIGKILL");
    else endTree(child);
  } catch {
    // The process group has already exited.
  } finally {
    stopListeningIfIdle();
  }
}

/** The child of a `.cmd` file is only its shell. Windows finds a process's descendants only while it runs. */
function endTree(child: ChildProcess): void {
  if (child.exitCode !== null || child.signalCode !== null) return;
  const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
  spawnSync(taskkill, ["/pid", String(child.pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
  child.kill("SIGKILL");
}
