import { randomUUID } from "node:crypto";
import type { SourceContext } from "../../../app/binding.js";
import { Fault } from "../../../app/fault.js";
import { type Attempt, howToLogIn, type Login, LoginNeeded } from "../../../app/login.js";
import { messageOf, UpstreamError } from "../../../util/errors.js";
import { valueAt } from "../../../util/json.js";
import type { Fetch } from "../../../util/proxied-fetch.js";
import { untilAborted } from "../../../util/until-aborted.js";
import { type TokenSource, USABLE_SHARE } from "../oauth.js";
import type { OAuth } from "../oauth-spec.js";
import { ANSWER_MS, type Answer, Issuer, printable } from "./issuer.js";
import { type Stored, TokenFile } from "./token-file.js";

const ATTEMPT_MINUTES = 15;
const LOOK_MS = 500;
const LOCK_MS = ANSWER_MS + 30_000;

type Usable = Stored & { accessToken: string };

/**
 * The tokens of the person who runs the server. Every process of theirs shares them through a file, which is read for
 * each request, so that another's login, renewal or logout counts at once.
 */
export class PersonTokens implements TokenSource, Login {
  attempt?: Promise<Attempt>;
  #isWaiting = false;
  readonly #file: TokenFile;
  readonly #issuer: Issuer;
  readonly #name: string;
  readonly #fix: string;
  readonly #closing = new AbortController();
  #renewal?: Promise<Usable>;
  /** The access token that was last read, and the last that the API refused. */
  #latest?: string;
  #refused?: string;

  constructor(
    api: URL,
    settings: OAuth,
    private readonly context: SourceContext,
    fetch: Fetch,
  ) {
    this.#file = new TokenFile(api, settings);
    this.#issuer = new Issuer(settings, fetch);
    this.#name = context.name ?? api.host;
    this.#fix = howToLogIn(this.#name, context.served ?? context);
  }

  async get(signal: AbortSignal): Promise<string> {
    return (await this.current(signal)).accessToken;
  }

  /** Throws `LoginNeeded` if only the person can get a token. */
  async current(signal: AbortSignal): Promise<Usable> {
    signal.throwIfAborted();
    const stored = this.#loggedIn();
    if (!this.#isDue(stored)) return stored;
    // The renewal has no call's signal: once it is sent, only its answer holds a refresh token that works.
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return untilAborted(this.#renewal, signal).catch((error) => {
      // An issuer that is down does not matter until the token has really expired.
      if (error instanceof UpstreamError && this.#works(stored)) return stored;
      throw error;
    });
  }

  forget(token: string): void {
    if (token === this.#latest) this.#refused = token;
  }

  keepSecret(token: string): void {
    this.context.secrets.add(token, this.#file.path);
  }

  async isLoggedIn(signal: AbortSignal): Promise<boolean> {
    try {
      await this.current(signal);
      return true;
    } catch (error) {
      if (error instanceof LoginNeeded) return false;
      throw error;
    }
  }

  /** Throws if the issuer is one at which no login could start. */
  async probeIssuer(): Promise<void> {
    await this.#issuer.metadata();
  }

  begin(): Promise<Attempt> {
    if (this.attempt && this.#isWaiting) return this.attempt;
    const end = () => {
      this.#isWaiting = false;
    };
    this.#isWaiting = true;
    this.attempt = this.#begin();
    this.attempt.then(({ done }) => done).then(end, end);
    return this.attempt;
  }

  async logOut(): ReturnType<Login["logOut"]> {
    // Under the lock, so that a renewal cannot bring the tokens back, and those that are revoked are the latest.
    const stored =
      this.#read() &&
      (await this.#locked(async () => {
        const last = this.#read();
        this.#file.remove();
        return last;
      }));
    if (!stored?.accessToken) return { wasLoggedIn: false, isRevoked: false };
    try {
      if (!(await this.#issuer.metadata()).revocation_endpoint) return { wasLoggedIn: true, isRevoked: false };
      // An issuer that revokes a refresh token also revokes its access tokens, if it can (RFC 7009).
      const { status, refusal } = await (stored.refreshToken
        ? this.#issuer.revoke(stored.refreshToken, "refresh_token")
        : this.#issuer.revoke(stored.accessToken, "access_token"));
      if (status >= 300) throw new Error(refusal);
      return { wasLoggedIn: true, isRevoked: true };
    } catch (error) {
      return { wasLoggedIn: true, isRevoked: false, failure: messageOf(error) };
    }
  }

  /** Stops every wait, and lets a renewal that was sent store its answer. */
  async close(): Promise<void> {
    this.#closing.abort(new UpstreamError("the server has stopped or reloaded"));
    await this.#renewal?.catch(() => {});
  }

  #read(): Stored | undefined {
    const stored = this.#file.read();
    this.#note(stored);
    return stored;
  }

  #note({ accessToken, refreshToken }: Partial<Stored> = {}): void {
    this.#latest = accessToken;
    if (accessToken) this.keepSecret(accessToken);
    if (refreshToken) this.context.secrets.add(refreshToken, `${this.#file.path} refresh`);
  }

  #loggedIn(): Usable {
    const stored = this.#read();
    if (!stored?.accessToken) throw this.#needed(stored?.ended);
    return stored as Usable;
  }

  #needed(ended?: string): LoginNeeded {
    const name = this.#name;
    const reason = ended ? `The login to "${name}" has ended: ${ended}.` : `Nobody is logged in to "${name}".`;
    return new LoginNeeded(name, reason, this.#fix, this);
  }

  #works({ accessToken, expiresAt = Infinity }: Usable): boolean {
    return accessToken !== this.#refused && Date.now() < expiresAt;
  }

  #isDue(stored: Usable): boolean {
    return !this.#works(stored) || (stored.refreshToken !== undefined && Date.now() >= (stored.renewAt ?? Infinity));
  }

  async #locked<T>(work: () => Promise<T>): Promise<T> {
    const patience = new AbortController();
    const held = `Another process holds the lock of the login to "${this.#name}". If one is suspended, resume or end it.`;
    const timer = setTimeout(() => patience.abort(new UpstreamError(held)), LOCK_MS);
    const signal = AbortSignal.any([patience.signal, this.#closing.signal]);
    return this.#file.locked(signal, work).finally(() => clearTimeout(timer));
  }

  #renew(): Promise<Usable> {
    return this.#locked(async () => {
      // Another process may have renewed it while this one waited.
      const stored = this.#loggedIn();
      if (!this.#isDue(stored)) return stored;
      if (!stored.refreshToken) {
        // One refusal may be the API's mistake, so the next call tries the token again.
        this.#refused = undefined;
        throw this.#needed("its token is no longer good, and the issuer gave no refresh token");
      }
      await this.#issuer.metadata();
      // This also shows that the file can be written, before the refresh token is spent.
      await this.#file.write({ ...stored, isRenewing: true });
      const answer = await this.#issuer
        .grant("refresh_token", { refresh_token: stored.refreshToken })
        .catch(async (error) => {
          if (valueAt(error, ["cause", "wasSent"]) === false) await this.#file.write(stored);
          throw error;
        });
      if (answer.body.access_token) return this.#store(answer, stored);
      if (answer.body.error !== "invalid_grant") {
        await this.#file.write(stored);
        const fix = `If that lasts, ask the person to ${this.#fix}.`;
        throw new UpstreamError(`The login to "${this.#name}" could not be renewed: ${answer.refusal}. ${fix}`);
      }
      const ended = stored.isRenewing ? `an earlier renewal was cut off, and then ${answer.refusal}` : answer.refusal;
      await this.#file.write({ id: stored.id, ended });
      throw this.#needed(ended);
    });
  }

  /** An issuer that does not rotate refresh tokens sends none with a renewal, and the earlier one stays good. */
  async #store({ body, refusal }: Answer, earlier: Stored): Promise<Usable> {
    const { access_token: accessToken, refresh_token: refreshToken } = body;
    if (typeof accessToken !== "string" || accessToken === "") throw new UpstreamError(refusal);
    const lifetime = Number(body.expires_in) * 1000;
    const stored = {
      id: earlier.id,
      accessToken,
      refreshToken: typeof refreshToken === "string" && refreshToken ? refreshToken : earlier.refreshToken,
      ...(lifetime > 0 && { renewAt: Date.now() + lifetime * USABLE_SHARE, expiresAt: Date.now() + lifetime }),
    };
    this.#note(stored);
    // Some issuers renew a token by giving the same one again.
    this.#refused = undefined;
    await this.#file.write(stored);
    return stored;
  }

  async #begin(): Promise<Attempt> {
    const [ending, before, id] = [new AbortController(), this.#read()?.id, randomUUID()];
    const flow =
      this.#issuer.settings.grant === "device"
        ? (await import("./device.js")).device
        : (await import("./authorization-code.js")).authorizationCode;
    const keep = (answer: Answer) => this.#locked(async () => void (await this.#store(answer, { id })));
    const { done, ...page } = await flow(this.#issuer, keep, AbortSignal.any([ending.signal, this.#closing.signal]));

    // The person may log in through a terminal or another server instead.
    const isDoneElsewhere = () => ![undefined, before, id].includes(this.#file.read()?.id);
    const giveUpAt = Date.now() + ATTEMPT_MINUTES * 60_000;
    const looking = setInterval(() => {
      try {
        if (isDoneElsewhere()) ending.abort();
        if (Date.now() > giveUpAt) throw new Error(`it was not finished in ${ATTEMPT_MINUTES} minutes`);
      } catch (error) {
        ending.abort(error);
      }
    }, LOOK_MS);
    const ended = done
      .catch((error) => {
        if (isDoneElsewhere()) return;
        throw new Fault(`The login to "${this.#name}" failed: ${printable(messageOf(error)).replace(/\.$/, "")}.`);
      })
      .finally(() => clearInterval(looking));
    return { ...page, done: ended };
  }
}
