import type { Caller } from "../../app/call.js";
import { withToken } from "../../app/caller-token.js";
import type { ApiKey, Auth, Manifest } from "../../manifest/types.js";
import { refusal } from "../../mcp/http-answers.js";
import type { Message } from "../../mcp/message.js";
import { messageOf } from "../../util/errors.js";
import { toList, unique } from "../../util/json.js";
import { metadataUrlOf, resourceOf } from "./address.js";
import { tokenVerifier } from "./issuer.js";
import { grantedBy, scopesToAskFor, withPrefix } from "./scopes.js";
import { clientOf, type Verifier } from "./verdict.js";
import { hashOf } from "./verdict-cache.js";

const quoted = (text: string) => `"${text.replace(/[^\x20-\x7e]|["\\]/g, "'")}"`;

/** A key's holder has the claims that a token would give, so that a handler can treat the two alike. */
function holderOf(sub: string, { scopes = [], claims = {} }: ApiKey, auth: Auth): Caller {
  return {
    id: `key ${sub}`,
    claims: { sub, ...(scopes.length > 0 && { scope: scopes.join(" ") }), ...claims },
    scopes: unique([...scopes, ...grantedBy(claims, auth)]),
  };
}

/** The OAuth resource server: says who a request is from, or how to sign in. */
export class Gate {
  /** Keys are looked up by their hash, so that the time taken says nothing about them. */
  readonly #keys: Map<string, Caller>;
  readonly #verify?: Verifier;
  /** The scopes that a client can ask the issuer for, as it must spell them. */
  readonly #scopes: string[];
  readonly #audience?: string;

  constructor(
    private readonly auth: Auth,
    { entries }: Manifest,
  ) {
    const keys = Object.entries(auth.keys ?? {});
    this.#keys = new Map(keys.map(([sub, key]) => [hashOf(key.key), holderOf(sub, key, auth)]));
    this.#verify = auth.issuer && auth.audience ? tokenVerifier(auth.issuer, auth) : undefined;
    const ofEntries = entries.flatMap(({ scopes = [] }) => scopes);
    this.#scopes = scopesToAskFor(auth, ofEntries);
    this.#audience = toList(auth.audience)[0];
  }

  metadata(request: Request): Response {
    const { issuer } = this.auth;
    const metadata = {
      resource: resourceOf(request, this.#audience),
      authorization_servers: issuer && [issuer],
      // RFC 9728 leaves out a parameter that has no values.
      scopes_supported: this.#scopes.length > 0 ? this.#scopes : undefined,
      bearer_methods_supported: ["header"],
    };
    // It can depend on forwarding headers, which anyone can send, so one client's copy must not reach another.
    return Response.json(metadata, { headers: { "cache-control": "no-store" } });
  }

  async identify(request: Request): Promise<Caller | Response> {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    if (token === undefined)
      return this.#challenge(request, 401, "Sign in, and send the token as Authorization: Bearer.");
    const keyHolder = this.#keys.get(hashOf(token));
    if (keyHolder) return structuredClone(keyHolder);
    const refuse = (reason: string) =>
      this.#challenge(request, 401, `The token is refused: ${reason}.`, { error: "invalid_token" });
    try {
      const claims = (await this.#verify?.(token)) ?? "it is not a known key";
      if (typeof claims === "string") return refuse(claims);
      const sub = claims.sub ?? clientOf(claims);
      if (typeof sub !== "string") return refuse("it names no subject");
      const scopes = grantedBy(claims, this.auth);
      return withToken({ id: `token ${sub}`, claims: { ...claims, sub }, scopes }, token);
    } catch (error) {
      return refusal(503, messageOf(error), undefined, { "retry-after": "5" });
    }
  }

  /** A challenge that lets the client ask its user for more scopes, or a plain refusal if asking cannot give them. */
  forbid(request: Request, caller: Caller | undefined, needed: string[], text: string, message: Message): Response {
    const spelt = (scope: string) =>
      [...withPrefix([scope], this.auth.scopePrefix), scope].find((name) => this.#scopes.includes(name));
    if (needed.some((scope) => !caller?.scopes.includes(scope) && !spelt(scope))) return refusal(403, text, message);
    // A client asks for just what the challenge names, and the token that it gets replaces the one that it has.
    const scopes = unique([...needed.flatMap((item) => spelt(item) ?? []), ...(this.auth.scopesSupported ?? [])]);
    return this.#challenge(request, 403, text, { error: "insufficient_scope", scope: scopes.join(" ") }, message);
  }

  #challenge(
    request: Request,
    status: number,
    text: string,
    details: Record<string, string> = {},
    message?: Message,
  ): Response {
    const fields = { ...details, resource_metadata: metadataUrlOf(request, this.#audience) };
    const challenge = Object.entries(fields).map(([name, value]) => `${name}=${quoted(value)}`);
    return refusal(status, text, message, { "www-authenticate": `Bearer ${challenge.join(", ")}` });
  }
}
