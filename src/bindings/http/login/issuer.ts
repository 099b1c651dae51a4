// The requests of a login to its issuer.

import type { AuthorizationServer } from "oauth4webapi";
import { Redactor } from "../../../app/redact.js";
import { messageOf, UpstreamError, wordsOf } from "../../../util/errors.js";
import { type Dict, mapValues } from "../../../util/json.js";
import { memoizeSuccess } from "../../../util/memoize.js";
import {
  type Client,
  type IssuerAnswer,
  type Place,
  requestDeviceCode,
  requestGrant,
  revoke,
} from "../../../util/oauth-client.js";
import { discover } from "../../../util/oauth-discovery.js";
import type { Fetch } from "../../../util/proxied-fetch.js";
import { isSecureUrl } from "../../../util/secure-url.js";
import { asText, clip } from "../../../util/text.js";
import { hasCredentials, quotable } from "../../../util/url-credentials.js";
import { mapWords, say, serverFault } from "../../../util/words.js";
import { redirecting } from "../oauth.js";
import { type OAuth, startKeyOf } from "../oauth-spec.js";

/** To give up on a renewal is to lose the refresh token that it would have brought, so the wait is long. */
export const ANSWER_MS = 120_000;
const MAX_BYTES = 2 ** 20;

/** The field of an issuer's metadata that each key replaces. */
const FIELDS = {
  authorizationUrl: "authorization_endpoint",
  deviceAuthorizationUrl: "device_authorization_endpoint",
  tokenUrl: "token_endpoint",
  revocationUrl: "revocation_endpoint",
} as const;

/** Text from outside, fit for a message or a terminal. */
export const printable = (value: unknown) => clip(asText(value).replace(/\p{C}+/gu, " "), 500);

export const badLogin = (detail: string) =>
  new UpstreamError(serverFault("The login is not set up correctly.", detail));

export function secureUrl(name: string, url: string): string {
  if (!isSecureUrl(url)) throw badLogin(`${name} must be an https URL, not "${printable(quotable(url))}".`);
  if (hasCredentials(url)) throw badLogin(`${name} cannot hold a user name or password.`);
  return url;
}

/** `refusal` is the answer in words, for when it is not the one that was wanted. */
export type Answer = IssuerAnswer & { refusal: string };

export class Issuer {
  /** Where the client's secret was last accepted. */
  #place: Place = "header";

  constructor(
    readonly settings: OAuth,
    private readonly fetch: Fetch,
  ) {}

  /** The URLs that the manifest gives, and for the rest those that the issuer publishes. */
  readonly metadata = memoizeSuccess(async (): Promise<AuthorizationServer> => {
    const { settings } = this;
    if (settings.refreshUrl) secureUrl("oauth.refreshUrl", settings.refreshUrl);
    const start = startKeyOf(settings);
    const issuer = settings.issuer && secureUrl("oauth.issuer", settings.issuer);
    const published = issuer && !(settings[start] && settings.tokenUrl) ? await this.#discover(issuer) : {};
    const server: Dict = { ...published, issuer: issuer || settings.tokenUrl };
    for (const key of [start, "tokenUrl", "revocationUrl"] as const) {
      const url = settings[key] || published[FIELDS[key]];
      if (url)
        server[FIELDS[key]] = secureUrl(settings[key] ? `oauth.${key}` : `The issuer's ${FIELDS[key]}`, asText(url));
      else if (key !== "revocationUrl")
        throw badLogin(`The issuer publishes no ${FIELDS[key]}. Set oauth.${key}, or use another grant.`);
    }
    return server as AuthorizationServer;
  });

  /** What a login asks for. */
  get wanted(): Dict<string> {
    const { scope, audience, resource, parameters } = this.settings;
    return mapValues({ scope, audience, resource, ...parameters }, (value) => value || undefined);
  }

  /** `proof` is what shows the right to a token, all of which is secret. */
  grant(type: string, proof: Dict<string>, more: Dict<string> = {}): Promise<Answer> {
    const { resource, refreshUrl } = this.settings;
    const moved = type === "refresh_token" && refreshUrl ? { token_endpoint: refreshUrl } : {};
    const parameters = { ...proof, ...more, ...(resource && { resource }) };
    return this.#ask(Object.values(proof), (client) =>
      requestGrant({ ...client, server: { ...client.server, ...moved } }, type, parameters),
    );
  }

  deviceCode(): Promise<Answer> {
    return this.#ask([], (client) => requestDeviceCode(client, this.wanted));
  }

  revoke(token: string, kind: "refresh_token" | "access_token"): Promise<Answer> {
    return this.#ask([token], (client) => revoke(client, token, kind));
  }

  async #discover(issuer: string): Promise<Dict> {
    const { metadata } = await discover(issuer, "token_endpoint", "oauth.issuer", this.fetch).catch((error) => {
      throw new UpstreamError(`The issuer ${issuer} cannot be used: ${printable(messageOf(error))}.`);
    });
    return metadata;
  }

  async #ask(secrets: string[], request: (client: Client) => Promise<IssuerAnswer>): Promise<Answer> {
    const { clientId, clientSecret = "" } = this.settings;
    const redactor = new Redactor();
    for (const secret of [...secrets, clientSecret]) if (secret) redactor.add(secret);
    const client = { server: await this.metadata(), clientId, clientSecret, fetch: redirecting(this.fetch) };
    const send = (place: Place) =>
      request({ ...client, place, milliseconds: ANSWER_MS, maxBytes: MAX_BYTES }).catch((cause) => {
        throw new UpstreamError(
          say`The request to the issuer failed: ${mapWords(wordsOf(cause), (text) => redactor.text(text))}`,
          { cause },
        );
      });

    let answer = await send(clientSecret ? this.#place : "body");
    // Some issuers take the secret only in the body. One that did not know the client has spent no code or token.
    if (clientSecret && this.#place === "header" && mayBeAboutClient(answer)) {
      const second = await send("body");
      if (!mayBeAboutClient(second)) [answer, this.#place] = [second, "body"];
    }
    const { error = "no error code", error_description: description } = answer.body;
    const said = redactor.text(description ? `${asText(error)} (${asText(description)})` : asText(error));
    return { ...answer, refusal: `the issuer answered ${answer.status}: ${printable(said)}` };
  }
}

const mayBeAboutClient = ({ status, body: { error } }: IssuerAnswer) =>
  error === "invalid_client" || error === "invalid_request" || (status === 401 && error !== "invalid_grant");
