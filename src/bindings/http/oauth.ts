import type { Secrets } from "../../app/binding.js";
import { Redactor } from "../../app/redact.js";
import { UpstreamError, wordsOf } from "../../util/errors.js";
import { type Dict, mapValues } from "../../util/json.js";
import { type Place, requestGrant } from "../../util/oauth-client.js";
import type { Fetch } from "../../util/proxied-fetch.js";
import { asText, clip } from "../../util/text.js";
import { untilAborted } from "../../util/until-aborted.js";
import { hasCredentials } from "../../util/url-credentials.js";
import { mapWords, say, serverFault } from "../../util/words.js";
import type { OAuth } from "./oauth-spec.js";

const badUrl = (detail: string) =>
  new UpstreamError(serverFault("The address at which the server signs in to the API is invalid.", detail));

const LIMITS = { milliseconds: 30_000, maxBytes: 2 ** 20 };
const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
const MAX_REDIRECTS = 5;
/** A token is renewed when this fraction of its lifetime has passed. */
export const USABLE_SHARE = 0.9;
/** These errors are about what was asked for, so sending the credentials another way cannot help. */
const NOT_ABOUT_CREDENTIALS = ["invalid_scope", "invalid_target", "invalid_resource", "unsupported_grant_type"];
/** With these, an issuer refuses the token that was offered, and not the client. RFC 8693 names the first. */
const ABOUT_SUBJECT = ["invalid_request", "invalid_grant", "invalid_token"];

type Answer = { token: string } | { failure: string; error: string; mayBeCredentials: boolean };

/** Where the access tokens of a source's requests come from. */
export interface TokenSource {
  /** Set if the tokens are one caller's. */
  readonly redactor?: Redactor;
  get(signal: AbortSignal): Promise<string>;
  /** Notes that the API has refused a token. */
  forget(token: string): void;
  keepSecret(token: string): void;
}

/** The grant's type, and its parameters. `subject` is the caller's own token. */
function grantOf({ grant, scope, audience, resource }: OAuth, subject?: string): [string, Dict<string>] {
  const target = mapValues({ scope, audience, resource }, (value) => value);
  if (subject === undefined) return ["client_credentials", target];
  if (grant === "on-behalf-of")
    return [
      "urn:ietf:params:oauth:grant-type:jwt-bearer",
      { assertion: subject, requested_token_use: "on_behalf_of", ...target },
    ];
  return [
    "urn:ietf:params:oauth:grant-type:token-exchange",
    { subject_token: subject, subject_token_type: ACCESS_TOKEN, requested_token_type: ACCESS_TOKEN, ...target },
  ];
}

function checkTokenUrl(url: string): void {
  const isHttp = /^https?:/i.test(url) && URL.canParse(url);
  if (isHttp ? hasCredentials(url) : url.includes("@"))
    throw badUrl("oauth.tokenUrl cannot hold a user name or password. Use clientId and clientSecret.");
  if (!isHttp) throw badUrl(`oauth.tokenUrl "${url}" is not an http or https URL.`);
}

/** Follows the redirects that keep a POST, within the origin, since the request holds secrets. */
export const redirecting =
  (fetch: Fetch, left = MAX_REDIRECTS): Fetch =>
  async (url, init) => {
    const response = await fetch(url, init);
    const location = [307, 308].includes(response.status) && response.headers.get("location");
    const next = location && URL.parse(location, String(url));
    if (!next || next.origin !== new URL(url).origin || left === 0) return response;
    await response.body?.cancel();
    return redirecting(fetch, left - 1)(next, init);
  };

/**
 * Fetches and caches the access tokens of the server itself or, given a `subject` token to trade, of one caller.
 * Concurrent calls share one token request.
 */
export class Tokens implements TokenSource {
  /**
   * Knows one caller's traded tokens, which must be removed from each answer as it arrives. The app's redactor is not
   * told of them, because every result would then be searched for every caller's.
   */
  readonly redactor?: Redactor;
  #current?: { token: string; renewAt: number };
  readonly #asking: Partial<Record<Place, Promise<Answer>>> = {};
  readonly #subject?: string;

  constructor(
    private readonly settings: OAuth,
    private readonly secrets: Secrets,
    private readonly fetch: Fetch,
    subject?: string,
  ) {
    this.#subject = subject;
    if (subject !== undefined) this.redactor = new Redactor();
  }

  async get(signal: AbortSignal): Promise<string> {
    if (this.#current && Date.now() < this.#current.renewAt) return this.#current.token;
    const answer = await this.#askEitherWay(signal);
    if ("failure" in answer) throw new UpstreamError(answer.failure);
    return answer.token;
  }

  /** Throws if the issuer refuses anything but the subject token. */
  async probe(signal: AbortSignal): Promise<void> {
    const answer = await this.#askEitherWay(signal);
    if ("failure" in answer && (answer.mayBeCredentials || !ABOUT_SUBJECT.includes(answer.error)))
      throw new UpstreamError(answer.failure);
  }

  forget(token: string): void {
    if (this.#current?.token === token) this.#current = undefined;
  }

  keepSecret(token: string): void {
    const { tokenUrl, clientId, scope, audience, resource } = this.settings;
    (this.redactor ?? this.secrets).add(token, JSON.stringify([tokenUrl, clientId, scope, audience, resource]));
  }

  /** OAuth requires servers to accept Basic authentication, but some accept the credentials only in the body. */
  async #askEitherWay(signal: AbortSignal): Promise<Answer> {
    const first = await this.#ask("header", signal);
    if ("token" in first || !first.mayBeCredentials) return first;
    const second = await this.#ask("body", signal);
    return "token" in second || !second.mayBeCredentials ? second : first;
  }

  #ask(place: Place, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    this.#asking[place] ??= this.#request(place).finally(() => {
      this.#asking[place] = undefined;
    });
    return untilAborted(this.#asking[place], signal);
  }

  async #request(place: Place): Promise<Answer> {
    const { tokenUrl = "", clientSecret = "" } = this.settings;
    checkTokenUrl(tokenUrl);
    // The library wants the issuer's name, which these grants do not use.
    const server = { issuer: tokenUrl, token_endpoint: tokenUrl };
    const client = { ...this.settings, ...LIMITS, clientSecret, server, place, fetch: redirecting(this.fetch) };
    const { status, body } = await requestGrant(client, ...grantOf(this.settings, this.#subject)).catch((error) => {
      throw new UpstreamError(
        say`The OAuth token request failed: ${mapWords(wordsOf(error), (text) => this.#withoutSecrets(text))}`,
      );
    });

    const token = body.access_token;
    if (typeof token === "string" && token !== "") {
      if (this.#subject !== undefined) this.#vetTraded(token, asText(body.token_type ?? "Bearer"));
      this.keepSecret(token);
      this.#current = { token, renewAt: Date.now() + Number(body.expires_in ?? 3600) * 1000 * USABLE_SHARE };
      return { token };
    }
    const error = asText(body.error ?? "no access_token");
    const said = body.error_description ? `${error} (${asText(body.error_description)})` : error;
    return {
      failure: `The OAuth token request was answered ${status}: ${clip(this.#withoutSecrets(said), 1000)}.`,
      error,
      // In a trade, a 400 is usually about the caller's token, which is not sent twice for nothing.
      mayBeCredentials:
        this.#subject === undefined
          ? [400, 401].includes(status) && !NOT_ABOUT_CREDENTIALS.includes(error)
          : status === 401 || error === "invalid_client",
    };
  }

  #vetTraded(token: string, type: string): void {
    if (token === this.#subject)
      throw new UpstreamError("The issuer gave the caller's own token back, and that is never sent to an API.");
    // RFC 8693 puts any kind of token in `access_token`, with the type N_A if it is not an access token.
    if (type.toLowerCase() !== "bearer")
      throw new UpstreamError(`The issuer gave a token of type ${clip(this.#withoutSecrets(type), 40)}, not Bearer.`);
  }

  /** An issuer may quote the token that it refuses. */
  #withoutSecrets(text: string): string {
    const subject = new Redactor();
    if (this.#subject !== undefined) subject.add(this.#subject);
    return this.secrets.text(subject.text(text));
  }
}
