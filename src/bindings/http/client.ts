import type { Connection, Secrets, SourceContext } from "../../app/binding.js";
import type { Requester } from "../../app/call.js";
import type { Redactor } from "../../app/redact.js";
import { fillIfComplete, fillMembers, lookUp, referencesIn, type Scope } from "../../manifest/template.js";
import { messageOf, UpstreamError, wordsOf } from "../../util/errors.js";
import { type Dict, omit } from "../../util/json.js";
import { NetworkError } from "../../util/proxied-fetch.js";
import { clip } from "../../util/text.js";
import { quotable, withoutCredentials } from "../../util/url-credentials.js";
import { forAuthor, mapWords, say } from "../../util/words.js";
import { basicAuthorization, headersOfUrl } from "./basic.js";
import { Credentials } from "./credentials.js";
import { Echoes } from "./echoes.js";
import { sharedHeadersOf } from "./headers-spec.js";
import type { TokenSource } from "./oauth.js";
import { encodeHeaders, encodePairs, fillHeaders, type HttpRequest } from "./request.js";
import { type RetryTerms, retrier } from "./retry.js";
import { discard, type Hop, httpUrl, type Reply, send, sendHop, type Terms } from "./send.js";
import { DEFAULT_RETRIES, type HttpSourceSpec } from "./spec.js";

export interface CallTerms extends Terms, RetryTerms {
  /** Whose token is traded or whose headers are sent, if the source acts as the caller. */
  requester?: Requester;
  /** Refuses a redirect that leaves the base URL. */
  isConfined?: boolean;
}

/** Many APIs take a key as one half and nothing as the other, so one variable that is set is enough. */
function basicIn({ basic }: HttpSourceSpec, scope: Scope): string | undefined {
  const values = referencesIn(basic).map((reference) => lookUp(reference, scope));
  if (!basic || (values.length > 0 && !values.some(Boolean))) return undefined;
  return basicAuthorization(fillIfComplete(basic.username, scope) ?? "", fillIfComplete(basic.password, scope) ?? "");
}

function redacted(reply: Reply, redactor: Redactor): Reply {
  const headers = new Headers(
    [...reply.headers].map(([name, value]): [string, string] => [name, redactor.text(value)]),
  );
  return { ...reply, statusText: redactor.text(reply.statusText), headers, bytes: redactor.bytes(reply.bytes) };
}

/**
 * Sends requests to one API with its base URL, credentials, retries and limits. A credential whose variable is unset is
 * left out.
 */
export class HttpClient implements Connection {
  readonly #base: string;
  readonly #query: string;
  readonly #headers: Dict<string>;
  readonly #credentials: Credentials;
  readonly #secrets: Secrets;
  readonly retries: number;
  readonly failIf: HttpSourceSpec["failIf"];

  constructor(spec: HttpSourceSpec, context: SourceContext) {
    const { scope, secrets } = context;
    const address = fillIfComplete(spec.url, scope) ?? "";
    const [, base = "", fixedQuery] = /^([^?#]*)\??([^#]*)/.exec(address) ?? [];
    // A malformed address stays whole for its error, where the start of a password would not be known for one.
    this.#base = URL.canParse(address) ? base : address;
    this.#secrets = secrets;
    this.retries = spec.retries ?? DEFAULT_RETRIES;
    this.failIf = spec.failIf;
    this.#query = [fixedQuery, encodePairs(fillMembers(spec.query, scope))].filter(Boolean).join("&");
    this.#headers = encodeHeaders({
      authorization: basicIn(spec, scope) ?? null,
      ...fillHeaders(sharedHeadersOf(spec), scope),
    });
    this.#credentials = new Credentials(spec, context);
  }

  /** Gives the API's last answer, whatever its status. */
  async send(request: HttpRequest, terms: CallTerms): Promise<Reply> {
    const tokens = this.#credentials.tokensFor(terms.requester);
    const caller = this.#credentials.headersFor(terms.requester);
    if (!caller) return this.#sendWith(tokens, request, terms);
    // A handler's own header must not turn a call as the caller into one as somebody else.
    const names = Object.keys(this.#credentials.callerHeaders ?? {}).map((name) => name.toLowerCase());
    const headers = { ...(omit(request.headers, names) as Dict<string>), ...caller.headers };
    const echoes = Echoes.of(caller.secrets);
    const reply = await this.#sendWith(tokens, { ...request, headers }, terms).catch((error) => {
      throw echoes?.redactor.finds(messageOf(error))
        ? new UpstreamError(mapWords(wordsOf(error), (text) => echoes.redactor.text(text)))
        : error;
    });
    return echoes?.reply(reply) ?? reply;
  }

  async #sendWith(tokens: TokenSource | undefined, request: HttpRequest, terms: CallTerms) {
    const waitToRetry = retrier(terms, this.retries);
    const { method, path, headers, body } = request;
    const written = httpUrl(
      this.#base && path ? `${this.#base.replace(/\/$/, "")}/${path.replace(/^\//, "")}` : this.#base || path,
    );
    const url = withoutCredentials(written);
    const fromUrl = headersOfUrl(written, this.#secrets);
    url.search = [url.search.slice(1), this.#query, request.query].filter(Boolean).join("&");

    let hasRenewed = false;
    let token: string | undefined;
    /** Repeats a request only if that very request changed nothing: it was refused, or it is a read that was cut off. */
    const sendUntilTaken = async (hop: Hop): Promise<Response> => {
      if (terms.isConfined && hop.url !== url) this.pathOf(hop.url.href);
      for (;;) {
        token = await tokens?.get(terms.signal);
        const sent = { ...hop, headers: { ...fromUrl, ...this.#headersFor(hop, token) } };
        const response = await sendHop(sent, { ...terms, fetch: this.#credentials.fetch }).catch(async (error) => {
          if (!(error instanceof NetworkError && (await waitToRetry(hop.method, error)))) throw error;
        });
        if (!response) continue;
        // A token can be revoked before it expires.
        if (response.status === 401 && token && !hasRenewed) {
          hasRenewed = true;
          tokens?.forget(token);
          await discard(response);
        } else if (!(await waitToRetry(hop.method, response))) return response;
      }
    };
    const reply = await send({ url, method, headers, body }, terms, sendUntilTaken).catch((error) => {
      // A failure may quote an address that the API redirected to.
      const redactor = tokens?.redactor;
      if (!redactor?.finds(messageOf(error))) throw error;
      throw new UpstreamError(mapWords(wordsOf(error), (text) => redactor.text(text)));
    });
    // The reply may repeat the token, which other calls may have replaced many times since it was sent.
    if (token) tokens?.keepSecret(token);
    return tokens?.redactor ? redacted(reply, tokens.redactor) : reply;
  }

  /** The path and query that an address has under the base URL. It throws if the address leads anywhere else. */
  pathOf(address: string): { path: string; query: string } {
    const base = httpUrl(this.#base.replace(/\/?$/, "/"));
    const isWhole = /^[a-z][a-z\d+.-]*:\/\//i.test(address);
    const url = new URL(isWhole ? address : base.href + address.replace(/^\//, ""));
    // Some servers decode a path before they resolve it.
    const hidesDots = /(^|\/|%2f|%5c)(\.|%2e){2}($|\/|;|%2f|%5c)/i.test(url.pathname);
    if (url.origin !== base.origin || !`${url.pathname}/`.startsWith(base.pathname) || hidesDots)
      throw new UpstreamError(
        say`"${clip(isWhole ? quotable(address) : address, 200)}" leads outside ${forAuthor("the source's base URL", "the part of the API that this server may use")}.`,
      );
    return { path: url.pathname.slice(base.pathname.length), query: url.search.slice(1) };
  }

  /** Checks that the API is reachable. Any response counts, because many APIs serve nothing at their base URL. */
  async probe(signal: AbortSignal): Promise<void> {
    const terms = { signal, maxBytes: 0, deadline: 0 };
    const { trades } = this.#credentials;
    if (trades) await this.#credentials.probeTrading(signal);
    await this.login?.probeIssuer();
    const tokens = trades ? undefined : this.#credentials.tokensFor();
    await this.#sendWith(tokens, { method: "HEAD", path: "", query: "", headers: {} }, terms).catch((error) => {
      // A redirect that is not followed is still a response.
      if (!/redirected/.test(error.message)) throw error;
    });
  }

  get login() {
    return this.#credentials.login;
  }

  close(): Promise<void> {
    return this.#credentials.close();
  }

  #headersFor(hop: Hop, token?: string): Dict<string> {
    const headers: Dict<string> = {
      ...this.#headers,
      ...(token && { authorization: `Bearer ${token}` }),
      ...hop.headers,
    };
    // A handler's own header must not turn a call as the caller into one as somebody else.
    if (token && this.#credentials.trades) headers.authorization = `Bearer ${token}`;
    // A header that was copied from a browser asks for zstd, which would be refused when it came.
    if (headers["accept-encoding"]?.includes("zstd")) delete headers["accept-encoding"];
    return headers;
  }
}
