// A server that runs as a program. The SDK's own transport gives no access to a message's text, and so to its digits.

import type { ChildProcessWithoutNullStreams as Child } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { deserializeMessage, type JSONRPCMessage, type Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import spawn from "cross-spawn";
import { type Dict, parseJson } from "../../util/json.js";
import { fromWire, toWire } from "./long-numbers.js";

const GRACE_MS = 2000;
const NEWLINE = 10;

interface Settings {
  program: string;
  args: string[];
  env: Dict<string>;
  cwd: string;
  /** The longest message. */
  maxBytes: number;
  onOverflow(): void;
  /** Gets each line of stderr. */
  log(line: string): void;
}

/** Closes a program's input, then sends SIGTERM after `patience`, and then SIGKILL, as the protocol advises. */
async function end(child: Child, patience: number): Promise<void> {
  if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) {
    const timers = [
      setTimeout(() => child.kill("SIGTERM"), patience),
      setTimeout(() => child.kill("SIGKILL"), patience + GRACE_MS),
    ];
    child.stdin.end();
    await once(child, "exit").catch(() => {});
    timers.forEach(clearTimeout);
  }
  child.stdout.destroy();
}

export class StdioTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  /** By this and `pid` the SDK knows a program, whose silence about `server/discover` means an older revision. */
  readonly stderr = null;
  #child?: Child;
  /** The id of the `server/discover` that asks for the program's revision, until that is settled. */
  #probe?: string | number;
  #isClosed = false;

  constructor(private readonly settings: Settings) {}

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    const { program, args, env, cwd, log } = this.settings;
    if (this.#isClosed) throw new Error("The source was closed.");
    const child = spawn(program, args, {
      cwd,
      env: { ...getDefaultEnvironment(), ...env },
      windowsHide: true,
    }) as Child;
    this.#child = child;
    this.#read(child);
    // By lines, since a secret may lie across two chunks.
    createInterface({ input: child.stderr }).on("line", log);
    // A failure of either shows as the program's end.
    for (const emitter of [child, child.stdin]) emitter.on("error", () => {});
    child.on("close", () => {
      if (this.#child !== child) return;
      const error = { code: -32601, message: "The program ended." };
      if (this.#probe === undefined || this.#isClosed) this.onclose?.();
      else this.onmessage?.({ jsonrpc: "2.0", id: this.#probe, error });
    });
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if ("method" in message && "id" in message) {
      const wasProbed = this.#probe !== undefined;
      this.#probe = message.method === "server/discover" ? message.id : undefined;
      // Some older servers exit, or stop reading, at any request before `initialize`.
      if (wasProbed && message.method === "initialize") await this.#restart();
    }
    if (!this.#child?.stdin.writable) throw new Error("Its program has ended.");
    this.#child.stdin.write(`${toWire(JSON.stringify(message))}\n`);
  }

  /** The SDK calls this when the revision is settled. */
  setProtocolVersion(): void {
    this.#probe = undefined;
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    const child = this.#child;
    this.#child = undefined;
    if (child) await end(child, GRACE_MS);
    this.onclose?.();
  }

  async #restart(): Promise<void> {
    const probed = this.#child;
    this.#child = undefined;
    if (probed) await end(probed, 0);
    await this.start();
  }

  #read(child: Child): void {
    let pieces: Buffer[] = [];
    let length = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      for (let start = 0; start < chunk.length; ) {
        const stop = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
        pieces.push(chunk.subarray(start, stop));
        length += stop - start;
        start = stop;
        if (length > this.settings.maxBytes) {
          child.stdout.destroy();
          child.kill();
          return this.settings.onOverflow();
        }
        if (chunk[stop - 1] !== NEWLINE) return;
        // Many servers also print lines that are no messages.
        const message = parseJson(fromWire(Buffer.concat(pieces).toString()), deserializeMessage);
        [pieces, length] = [[], 0];
        if (message) this.onmessage?.(message as JSONRPCMessage);
      }
    });
  }
}
