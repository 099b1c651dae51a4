import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import type { Socket } from "node:net";
import { delimiter, dirname, resolve } from "node:path";
import type { Readable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import which from "which";
import type { NoteWrite } from "../../app/effects/door.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, pick } from "../../util/json.js";
import { readUpTo } from "../../util/streams.js";
import { serverFault } from "../../util/words.js";
import { overflowError } from "../overflow.js";
import { endGroup, HAS_GROUPS, startGroup } from "./groups.js";

/** The only variables that a program inherits, since the server's others may be secrets. */
const INHERITED =
  "HOME USER LOGNAME LANG LC_ALL TZ TMPDIR SystemRoot USERPROFILE APPDATA LOCALAPPDATA TEMP PATHEXT ComSpec".split(" ");
const KEPT_STDERR = 65_536;
/**
 * How long the output must be silent after the program exits. A descendant that has left the process group could hold
 * the pipes open for ever.
 */
const PIPE_LINGER_MS = 500;

export interface Launch {
  root: string;
  program: string;
  args: string[];
  cwd?: string;
  env: Dict<string>;
  stdin: string;
}

export interface Exit {
  /** The exit code, or the signal that ended it. */
  status: number | string;
  stdout: Buffer;
  stderr: string;
}

/** npm puts the programs that an installed project depends on beside that project, and not inside it. */
const binsAround = (root: string) =>
  [...root.matchAll(/[\\/]node_modules(?=[\\/])/g)]
    .map((found) => resolve(root.slice(0, found.index), "node_modules/.bin"))
    .reverse();

/** Desktop clients start servers with a short PATH that may not even include Node, so Node's folder is added. */
const searchPath = (root: string) =>
  [resolve(root, "node_modules/.bin"), ...binsAround(root), process.env.PATH, dirname(process.execPath)]
    .filter(Boolean)
    .join(delimiter);

export function minimalEnvironment(root: string, more: Dict<string>): Dict<string> {
  return { ...(pick(process.env, INHERITED) as Dict<string>), PATH: searchPath(root), ...more };
}

export function findProgram(root: string, program: string): string {
  const found = which.sync(/[\\/]/.test(program) ? resolve(root, program) : program, {
    path: searchPath(root),
    nothrow: true,
  });
  const cause = `The program "${program}" was not found, or cannot be run.`;
  if (found === null) throw new UpstreamError(serverFault(cause, `${cause} Install it, or give its path.`));
  return found;
}

/** Checks the working folder first, because `spawn` reports a missing folder as a missing program. */
export function findFolder(root: string, cwd = "."): string {
  const folder = resolve(root, cwd);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw new UpstreamError(
    serverFault(
      "The program's working folder is missing.",
      `There is no folder ${folder} to run the program in (cwd).`,
    ),
  );
}

async function endPipesOnceSilent(stdout: Socket, stderr: Readable): Promise<void> {
  let before: number;
  do {
    before = stdout.bytesRead;
    await sleep(PIPE_LINGER_MS, undefined, { ref: false });
    // After a busy spell a timer fires before waiting output is read, so the pipe is given one more turn.
    await nextTurn();
  } while (stdout.readable && stdout.bytesRead > before);
  for (const pipe of [stdout, stderr]) if (pipe.readable) pipe.push(null);
}

/**
 * Runs a program without a shell, except for a `.cmd` file on Windows, whose arguments cross-spawn quotes. When it ends,
 * any processes that it started are killed too.
 */
export async function runProgram(
  { root, program, args, cwd, env, stdin }: Launch,
  maxBytes: number,
  signal: AbortSignal,
  noteWrite: NoteWrite,
): Promise<Exit> {
  signal.throwIfAborted();
  const child = startGroup(() =>
    spawn(findProgram(root, program), args, {
      cwd: findFolder(root, cwd),
      env: minimalEnvironment(root, env),
      detached: HAS_GROUPS,
      windowsHide: true,
    }),
  ) as ChildProcessWithoutNullStreams;
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-KEPT_STDERR);
  });
  child.stdin.on("error", () => {}).end(stdin);
  child.once("exit", () => {
    endGroup(child);
    void endPipesOnceSilent(child.stdout as Socket, child.stderr);
  });
  const read = async () => {
    const { bytes, isComplete } = await readUpTo(child.stdout, maxBytes);
    if (isComplete) return bytes;
    noteWrite("unknown");
    throw overflowError(`The output of ${program}`, maxBytes);
  };
  try {
    const [stdout, [code, signalName]] = await Promise.all([read(), once(child, "close", { signal })]);
    return { status: (code ?? signalName) as number | string, stdout, stderr };
  } finally {
    endGroup(child);
  }
}
