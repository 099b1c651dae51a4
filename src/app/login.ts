// A source that acts as the person who runs the server, once they have logged in to it.

import type { Env } from "../api/context.js";
import { fillIfComplete } from "../manifest/template.js";
import type { Manifest, ProjectPaths } from "../manifest/types.js";
import { BUNDLE_SCRIPT } from "../util/package.js";
import { Fault } from "./fault.js";

/** A login that is waiting for the person. */
export interface Attempt {
  /** The page to open. */
  url: string;
  /** What that page asks for, or shows for the person to compare. */
  code?: string;
  /** Resolves when the tokens are stored. */
  done: Promise<void>;
}

export interface Login {
  /** Whether there is a login that works. It is renewed if that is due. */
  isLoggedIn(signal: AbortSignal): Promise<boolean>;
  /** Starts an attempt, unless one is waiting already. */
  begin(): Promise<Attempt>;
  /** The last attempt, even if it has ended. */
  readonly attempt?: Promise<Attempt>;
  /** Removes the stored tokens. `failure` says why an issuer that can revoke them did not. */
  logOut(): Promise<{ wasLoggedIn: boolean; isRevoked: boolean; failure?: string }>;
}

const quoted = (word: string) => (/^[\w./:@-]+$/.test(word) ? word : `"${word}"`);

/** What to tell a person to do. A bundle has no `toolsheet` command, and a client starts a server in any folder. */
export function howToLogIn(source: string, { root, dotenv }: ProjectPaths): string {
  const words = `login ${quoted(source)}${dotenv ? ` --dotenv ${quoted(dotenv)}` : ""}`;
  return BUNDLE_SCRIPT ? `run \`node ${quoted(BUNDLE_SCRIPT)} ${words}\`` : `run \`toolsheet ${words}\` in ${root}`;
}

/** A request was not sent, because its source has no token. */
export class LoginNeeded extends Fault {
  readonly wasSent = false;
  readonly #login: Login;

  constructor(
    readonly source: string,
    /** A sentence that says why there is no token. */
    readonly reason: string,
    readonly fix: string,
    login: Login,
  ) {
    super(`${reason} Ask the person to ${fix}, and then call again.`);
    this.#login = login;
  }

  begin(): Promise<Attempt> {
    return this.#login.begin();
  }
}

/** The sources that act as the person. A login that refers to an unset variable is left out, as any `oauth` is. */
export function loginSources({ sourceTraits }: Manifest, env: Env): string[] {
  return Object.entries(sourceTraits).flatMap(([name, { login }]) =>
    login && fillIfComplete(login, { input: {}, env }) ? name : [],
  );
}

/** Why a server cannot be offered to other people, if that is so. */
export function whyNotShared(manifest: Manifest, env: Env): string | undefined {
  const [source] = loginSources(manifest, env);
  if (!source) return undefined;
  const despiteOnly = manifest.spareSources?.includes(source)
    ? " `only` leaves out the tools that name this source, but included code can still reach it. So you can also leave out that project's entries that have a handler or middleware."
    : "";
  const shared = manifest.sourceTraits[source]?.callerHeaders
    ? "To share it with each caller's own header, switch the login off: give its `clientId` an optional variable, and leave that unset."
    : "For a shared server, use `grant: exchange`, each caller's own header or the server's own credentials.";
  return `The source "${source}" acts as the one person who logged in, so every caller would act as that person. Serve it over stdio, or on loopback with no \`auth\`, --allow-host or --allow-origin. ${shared}${despiteOnly}`;
}
