import childProcess from "node:child_process";
import fs from "node:fs";
import module from "node:module";
import { createLog } from "../app/log.js";
import type { Redactor } from "../app/redact.js";
import { UserError } from "../util/errors.js";
import { isObject } from "../util/json.js";
import type { Output } from "./stdio.js";

// Handlers and their packages share the server's process. These guards keep what they do from corrupting the
// protocol's stream, leaking a secret to the log, or ending the process.

const [STDOUT, STDERR] = [1, 2];
/** Some clients never read stderr. Past this many waiting bytes, output is dropped so that memory stays bounded. */
const MAX_UNREAD_LOG = 8 * 2 ** 20;

const WRITERS = ["write", "writev", "writeFile", "appendFile"].flatMap((name) => [name, `${name}Sync`]);

type Callable = (...args: unknown[]) => unknown;

/** Has `around` make each call of the named functions. */
function intercept(owner: object, names: string[], around: (args: unknown[], original: Callable) => unknown): void {
  const functions = owner as Record<string, Callable>;
  for (const name of names) {
    const original = functions[name];
    // A proxy keeps the properties that `util.promisify` looks for.
    if (original)
      functions[name] = new Proxy(original, { apply: (target, self, args) => around(args, target.bind(self)) });
  }
}

function rewriteArguments(owner: object, names: string[], rewrite: (args: unknown[]) => unknown[]): void {
  intercept(owner, names, (args, original) => original(...rewrite(args)));
}

/** The bytes that one of the `WRITERS` is asked to write. */
function bytesOf([, data, offset, length]: unknown[]): Buffer | undefined {
  if (typeof data === "string") return Buffer.from(data);
  if (Array.isArray(data)) return Buffer.concat(data);
  if (!(data instanceof Uint8Array)) return undefined;
  const range = isObject(offset) ? offset : { offset, length };
  const start = typeof range.offset === "number" ? range.offset : 0;
  return Buffer.from(data.subarray(start, typeof range.length === "number" ? start + range.length : undefined));
}

/**
 * Loggers such as pino write to the descriptor. A write that holds a secret goes through the stream instead. Its writer
 * is told that every byte was written, or it would send the end again.
 */
function redactDescriptor(stream: NodeJS.WriteStream, targets: unknown[], redactor: Redactor): void {
  // A stream that is a file comes back here.
  let isRedacted = false;
  intercept(fs, WRITERS, (args, original) => {
    const bytes = !isRedacted && targets.includes(args[0]) ? bytesOf(args) : undefined;
    if (!bytes || !redactor.finds(bytes.toString())) return original(...args);
    isRedacted = true;
    try {
      stream.write(bytes);
    } finally {
      isRedacted = false;
    }
    const callback = args.at(-1);
    return typeof callback === "function" ? process.nextTick(callback, null, bytes.length, args[1]) : bytes.length;
  });
  module.syncBuiltinESMExports();
}

function redactWrites(stream: NodeJS.WriteStream, redactor: Redactor): void {
  stream.on("error", () => {});
  rewriteArguments(stream, ["write"], ([chunk, ...rest]) => {
    if (stream.writableLength > MAX_UNREAD_LOG) return ["", ...rest];
    return [chunk instanceof Uint8Array ? redactor.bytes(chunk) : redactor.text(String(chunk)), ...rest];
  });
}

/** For a server whose stdout is a log, and not the protocol's stream. */
export function guardStdout(redactor: Redactor): void {
  redactWrites(process.stdout, redactor);
  redactDescriptor(process.stdout, [STDOUT, "/dev/stdout"], redactor);
}

/** Keeps secrets out of stderr, and stray errors from ending the process. */
export function guardProcess(redactor: Redactor): void {
  // Deno lacks what makes the guards reach every module.
  if (process.versions.deno) throw new UserError("Serving stdio needs Node, and this is Deno. Run it with Node.");
  redactWrites(process.stderr, redactor);
  redactDescriptor(process.stderr, [STDERR, "/dev/stderr"], redactor);
  const log = createLog(redactor);
  process.on("uncaughtException", (error) => log("uncaught exception:", error));
  process.on("unhandledRejection", (reason) => log("unhandled rejection:", reason));
  process.setSourceMapsEnabled(true);
}

/**
 * Gives the real stdout to its caller alone. All other writes, by stream, descriptor or child process, go to stderr,
 * which `guardProcess` must have guarded first.
 */
export function claimStdout(): Output {
  const real = process.stdout;
  const write = real.write.bind(real);
  let writingProtocol = false;
  Object.defineProperty(process, "stdout", { get: () => process.stderr, configurable: true });
  real.write = ((...args: Parameters<typeof real.write>) => process.stderr.write(...args)) as typeof real.write;

  // The real stdout writes to the descriptor too, when it is a file.
  rewriteArguments(fs, WRITERS, ([target, ...rest]) => [
    writingProtocol || (target !== STDOUT && target !== "/dev/stdout") ? target : STDERR,
    ...rest,
  ]);
  rewriteArguments(childProcess, ["spawn", "spawnSync", "execSync", "execFileSync"], ([program, ...rest]) => [
    program,
    ...rest.map((arg) => (isObject(arg) ? { ...arg, stdio: divert(arg.stdio) } : arg)),
  ]);
  // A forked child inherits our streams unless it is told otherwise, and needs a channel beside them.
  rewriteArguments(childProcess, ["fork"], ([script, ...rest]) => {
    const options = rest.find(isObject) ?? {};
    const { stdio = options.silent ? "pipe" : "inherit" } = options;
    const streams = typeof stdio === "string" ? [stdio, stdio, stdio, "ipc"] : stdio;
    return [script, rest.find(Array.isArray) ?? [], { ...options, stdio: divert(streams) }];
  });
  module.syncBuiltinESMExports();

  return {
    on: real.on.bind(real),
    write: ((...args: Parameters<typeof write>) => {
      writingProtocol = true;
      try {
        return write(...args);
      } finally {
        writingProtocol = false;
      }
    }) as typeof write,
    get writableNeedDrain() {
      return real.writableNeedDrain;
    },
    get writableLength() {
      return real.writableLength;
    },
  };
}

/** A child that inherited our stdin would eat requests, and one that inherited our stdout would corrupt answers. */
function divert(stdio: unknown): unknown {
  const streams: unknown = stdio === "inherit" ? [0, STDOUT, STDERR] : stdio;
  if (!Array.isArray(streams)) return stdio;
  return streams.map((stream, index) => {
    const descriptor = stream === "inherit" ? index : stream === process.stdin ? 0 : stream;
    return descriptor === 0 ? "ignore" : descriptor === STDOUT ? STDERR : stream;
  });
}
