import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf, UpstreamError } from "../../../util/errors.js";
import { canonicalJson, type Dict, isObject, parseJson, pick, unique } from "../../../util/json.js";
import { replaceFile } from "../../../util/replace-file.js";
import { LOGIN_IDENTITY, type OAuth } from "../oauth-spec.js";
import { withLock } from "./lock.js";

const [WRITE_TRIES, RETRY_MS] = [20, 50];

/** Later releases must be able to read it. Times are in milliseconds since 1970. */
export interface Stored {
  /** New at each login, and the same through its renewals. */
  id: string;
  /** Absent once the login has ended. */
  accessToken?: string;
  refreshToken?: string;
  renewAt?: number;
  expiresAt?: number;
  /** Set from before a renewal is sent until its answer is stored. */
  isRenewing?: boolean;
  /** Why the login has ended. */
  ended?: string;
}

/** XDG's variables are not read: a client often leaves them out, and its server would then miss a terminal's login. */
const folder = () => resolve(process.env.TOOLSHEET_LOGINS || join(homedir(), ".toolsheet/logins"));

/** One login. Its file is named by all that decides where its tokens go and what they allow. */
export class TokenFile {
  readonly path: string;
  readonly #identity: Dict;

  constructor(api: URL, settings: OAuth) {
    const scope = unique(settings.scope?.match(/\S+/g) ?? []).sort();
    this.#identity = { ...pick(settings, LOGIN_IDENTITY), scope, api: api.origin + api.pathname.replace(/\/$/, "") };
    const name = createHash("sha256").update(canonicalJson(this.#identity)).digest("hex").slice(0, 32);
    this.path = join(folder(), `${api.hostname.replace(/[^\w.-]/g, "")}-${name}.json`);
  }

  /** Needs no lock, since the file is replaced in one step. A damaged one counts as none, and a login replaces it. */
  read(): Stored | undefined {
    try {
      const stored = parseJson(readFileSync(this.path, "utf8"));
      const isText = (key: string) => isObject(stored) && ["string", "undefined"].includes(typeof stored[key]);
      return ["id", "accessToken", "refreshToken"].every(isText) ? (stored as Stored) : undefined;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw this.#failure(error);
    }
  }

  /** Every change is made within this. */
  async locked<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    } catch (error) {
      throw this.#failure(error);
    }
    // The lock's file is never removed, since another process may be waiting on it.
    return withLock(this.path.replace(/json$/, "lock"), signal, work);
  }

  /** Tries for a while, because Windows will not replace a file that another process is reading. */
  async write(stored: Stored): Promise<void> {
    const text = `${JSON.stringify({ ...stored, format: 1, for: this.#identity }, null, 2)}\n`;
    for (let tries = 1; ; tries++) {
      try {
        return replaceFile(this.path, text, { mode: 0o600, flush: true });
      } catch (error) {
        if (tries === WRITE_TRIES) throw this.#failure(error);
        await sleep(RETRY_MS);
      }
    }
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  #failure(error: unknown): Error {
    const fix = "Set TOOLSHEET_LOGINS to a folder that this user can write.";
    return new UpstreamError(`Logins cannot be kept in ${dirname(this.path)}: ${messageOf(error)}. ${fix}`);
  }
}
