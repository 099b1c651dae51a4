// The authorization code grant with PKCE, for a program on the person's own machine (RFC 8252).

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import * as oauth from "oauth4webapi";
import { codeOf, messageOf, UpstreamError } from "../../../util/errors.js";
import { untilAborted } from "../../../util/until-aborted.js";
import { forAuthor, say } from "../../../util/words.js";
import { isLoopbackRedirect } from "../oauth-spec.js";
import type { Flow } from "./flow.js";
import { badLogin, type Issuer, printable } from "./issuer.js";

/** The page is plain text, so nothing that it quotes can be markup. */
function show(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, {
    "content-type": "text/plain; charset=utf-8",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
    connection: "close",
  });
  response.end(`${text}\n`);
}

/** Listens for the browser's return. With no port in `address`, it takes a free one. */
async function listenAt(address: string) {
  if (!isLoopbackRedirect(address))
    throw badLogin("oauth.redirectUri must be an http URL on loopback, such as http://127.0.0.1:8400/callback.");
  const url = new URL(address);
  const host = url.hostname === "localhost" ? "127.0.0.1" : url.hostname.replace(/[[\]]/g, "");
  const server = createServer().listen(Number(url.port), host);
  await once(server, "listening").catch((error) => {
    const why = codeOf(error) === "EADDRINUSE" ? "it is in use, perhaps by another login" : messageOf(error);
    throw new UpstreamError(
      say`A login cannot listen on ${url.host}: ${why}. End that${forAuthor(", or change oauth.redirectUri")}.`,
    );
  });
  // An issuer compares the address as text, so one that is complete is sent as it was written.
  const port = String((server.address() as AddressInfo).port);
  return { server, path: url.pathname, uri: url.port === port ? address : Object.assign(url, { port }).href };
}

async function codeIn(query: URLSearchParams, state: string, issuer: Issuer): Promise<string> {
  const { clientId, issuer: name } = issuer.settings;
  // With only URLs in the manifest, the issuer's name is not known.
  if (!name) query.delete("iss");
  try {
    const code = oauth.validateAuthResponse(await issuer.metadata(), { client_id: clientId }, query, state).get("code");
    if (code) return code;
    throw new Error("it has no code");
  } catch (error) {
    if (!(error instanceof oauth.AuthorizationResponseError))
      throw new Error(`the browser's answer was refused: ${messageOf(error)}`);
    const description = error.error_description ? ` (${error.error_description})` : "";
    throw new Error(`the issuer answered ${printable(error.error + description)}`);
  }
}

export const authorizationCode: Flow = async (issuer, keep, signal) => {
  const { clientId, scope = "", redirectUri = "http://127.0.0.1/callback" } = issuer.settings;
  const page = new URL((await issuer.metadata()).authorization_endpoint ?? "");
  const [state, verifier] = [oauth.generateRandomState(), oauth.generateRandomCodeVerifier()];
  const challenge = await oauth.calculatePKCECodeChallenge(verifier);
  const { server, path, uri } = await listenAt(redirectUri);
  const parameters = {
    // OpenID Connect has an issuer ignore offline_access without this.
    prompt: scope.split(/\s+/).includes("offline_access") ? "consent" : "",
    ...issuer.wanted,
    ...issuer.settings.parameters,
    response_type: "code",
    client_id: clientId,
    redirect_uri: uri,
    state,
    code_challenge: challenge,
    code_challenge_method: "S256",
  };
  for (const [name, value] of Object.entries(parameters)) if (value) page.searchParams.set(name, value);

  const returned = new Promise<[URLSearchParams, ServerResponse]>((resolve) => {
    let hasReturned = false;
    server.on("request", (request, response) => {
      const url = URL.parse(request.url ?? "", uri);
      if (request.method !== "GET" || url?.pathname !== path) return show(response, 404, "There is no such page.");
      // Any page can send a browser here, so a request that lacks the state must not end the login.
      if (hasReturned || url.searchParams.get("state") !== state)
        return show(response, 400, "This is not the login that toolsheet is waiting for. Use the latest link.");
      hasReturned = true;
      resolve([url.searchParams, response]);
    });
  });

  async function finish([query, response]: Awaited<typeof returned>): Promise<void> {
    const isShown = once(response, "close");
    try {
      const proof = { code: await codeIn(query, state, issuer), code_verifier: verifier };
      await keep(await issuer.grant("authorization_code", proof, { redirect_uri: uri }));
      show(response, 200, "You are logged in. You can close this page.");
    } catch (error) {
      show(response, 400, `The login failed: ${messageOf(error)}`);
      throw error;
    } finally {
      await isShown;
    }
  }
  const done = untilAborted(returned, signal)
    .then(finish)
    .finally(() => server.close().closeAllConnections());
  return { url: page.href, done };
};
