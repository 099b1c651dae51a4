import { randomUUID } from "node:crypto";
import type { SourceContext } from "../../app/binding.js";
import type { Requester } from "../../app/call.js";
import { besideLogin, type CallerHeaders, fillCallerHeaders, isAuthorization } from "../../app/caller-headers.js";
import { tokenOf } from "../../app/caller-token.js";
import { Fault } from "../../app/fault.js";
import { fillIfComplete, fillMembers, lookUp, nameOf, referencesIn } from "../../manifest/template.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, omit, pick } from "../../util/json.js";
import type { Fetch } from "../../util/proxied-fetch.js";
import { forAuthor, say, serverFault } from "../../util/words.js";
import { PerCaller } from "../per-caller.js";
import { callerHeadersOf, type SourceHeaders } from "./headers-spec.js";
import { PersonTokens } from "./login/person.js";
import { type TokenSource, Tokens } from "./oauth.js";
import { logsIn, type OAuth, tradesToken } from "./oauth-spec.js";
import { encodeHeaders } from "./request.js";
import { httpUrl } from "./send.js";
import { fetchWithTls } from "./tls.js";
import type { Tls } from "./tls-spec.js";

const MOST_CALLERS = 1000;

/** The token that a request came with. It throws if there is none that may be traded. */
export function tokenToTrade({ caller, job }: Requester = {}): string {
  const opening = say`This ${forAuthor("source", "call")} acts as the caller, by trading the token that they signed in with`;
  // A job that waits in memory still has the caller that queued it, but must behave as one from Redis does.
  if (job)
    throw new Fault(
      say`${opening}. That token is never stored, so a task cannot use ${forAuthor("the source", "it")}.`,
    );
  const token = tokenOf(caller);
  if (token !== undefined) return token;
  throw new Fault(say`${opening}, and this call has none. Sign in over HTTP with the issuer's token, not a key.`);
}

/** What a request to a source carries: its TLS files, and access tokens of the server, the caller or the person. */
export class Credentials {
  /** Set if the source acts as the caller. */
  readonly trades: boolean;
  /** Set if it acts as the person who runs the server. */
  readonly login?: PersonTokens;
  readonly callerHeaders?: Dict<string[]>;
  readonly fetch: Fetch;
  readonly #fetchToken: Fetch;
  readonly #settings?: OAuth;
  readonly #own?: TokenSource;
  readonly #callers = new PerCaller<Tokens>(MOST_CALLERS);

  constructor(
    private readonly source: { url?: string; oauth?: OAuth; tls?: Tls; headers?: SourceHeaders },
    private readonly context: SourceContext,
  ) {
    const { root, scope, secrets } = context;
    const paths = fillMembers(pick(source.tls ?? {}, ["ca", "cert", "key"]) as Tls, scope);
    this.fetch = fetchWithTls(paths, root);
    // An API behind a private authority often has a public issuer.
    this.#fetchToken = fetchWithTls(paths, root, { trustsUsual: true });
    this.trades = tradesToken(source);
    this.callerHeaders = callerHeadersOf(source);
    this.#settings = fillIfComplete(source.oauth, scope);
    if (logsIn(source.oauth)) this.login = this.#person();
    else if (this.#settings && !this.trades) this.#own = new Tokens(this.#settings, secrets, this.#fetchToken);
  }

  /** The person's login, unless this caller's own Authorization takes its place. */
  loginFor(requester: Requester = {}): PersonTokens | undefined {
    const names = Object.keys(this.callerHeaders ?? {}).filter(isAuthorization);
    if (!this.login || names.length === 0) return this.login;
    if (requester.headers?.isOverHttp) return undefined;
    const templates = besideLogin(pick(this.callerHeaders ?? {}, names) as Dict<string[]>, requester);
    return fillCallerHeaders(templates, this.context.scope.env, requester).headers.authorization
      ? undefined
      : this.login;
  }

  tokensFor(requester?: Requester): TokenSource | undefined {
    if (this.login) return this.loginFor(requester);
    if (!this.trades) return this.#own;
    const subject = tokenToTrade(requester);
    return this.#callers.use(subject, (kept) => kept ?? this.#trading(subject));
  }

  /** What the source's headers take from this caller, if they refer to one. */
  headersFor(requester: Requester = {}): CallerHeaders | undefined {
    if (!this.callerHeaders) return undefined;
    const templates = this.login ? besideLogin(this.callerHeaders, requester) : this.callerHeaders;
    const { headers, secrets } = fillCallerHeaders(templates, this.context.scope.env, requester);
    return { headers: encodeHeaders(headers), secrets };
  }

  /** With no caller to act as, this offers the issuer a token that is nobody's, to see whether it knows the client. */
  async probeTrading(signal: AbortSignal): Promise<void> {
    await this.#trading(`toolsheet-check-${randomUUID()}`).probe(signal);
  }

  async close(): Promise<void> {
    this.#callers.clear();
    await this.login?.close();
  }

  /** A client whose secret is an unset variable is one with no secret. */
  #person(): PersonTokens | undefined {
    const [{ url = "", oauth = {} as OAuth }, { scope }] = [this.source, this.context];
    const settings = fillIfComplete(omit(oauth, ["clientSecret"]) as Omit<OAuth, "clientSecret">, scope);
    const api = fillIfComplete(url, scope);
    if (!settings || api === undefined) return undefined;
    const clientSecret = fillIfComplete(oauth.clientSecret, scope);
    return new PersonTokens(httpUrl(api), { ...settings, clientSecret }, this.context, this.#fetchToken);
  }

  #trading(subject: string): Tokens {
    const { scope, secrets } = this.context;
    if (this.#settings) return new Tokens(this.#settings, secrets, this.#fetchToken, subject);
    const unset = referencesIn(this.source.oauth).filter((reference) => lookUp(reference, scope) === undefined);
    throw new UpstreamError(
      serverFault(
        "The server is not set up to act as the caller.",
        `The caller's token cannot be traded until ${unset.map(nameOf).join(" and ")} is set.`,
      ),
    );
  }
}
