// Reaches a server that is already running, for `--url`.

import { resolve } from "node:path";
import { type Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { Redactor } from "../app/redact.js";
import { encodeHeaders } from "../bindings/http/request.js";
import { describeFailure, statusOf } from "../bindings/mcp/describe-failure.js";
import { nearestRoot } from "../manifest/files.js";
import { codeOf, UsageError, UserError } from "../util/errors.js";
import { type Fetch, proxiedFetch } from "../util/proxied-fetch.js";
import { clip } from "../util/text.js";
import { hasCredentials, quotable } from "../util/url-credentials.js";
import { within } from "../util/within.js";
import { read } from "../util/words.js";
import { EXPOSED, HEADER_FORM, readHeaders } from "./headers.js";
import type { CommonOptions } from "./output.js";

const GOODBYE_MS = 1000;

/** A redirect is not followed, since it could take the headers to another server. */
const fetchDirectly: Fetch = async (url, init) => {
  const response = await proxiedFetch(url, { ...init, redirect: "manual" });
  const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
  if (!location) return response;
  throw new Error(`It redirects to ${clip(quotable(location), 200)}. If you trust that address, give it as --url.`);
};

function explain(error: unknown, hasHeaders: boolean, secrets: Redactor): string {
  const status = statusOf(error);
  const cause = clip(
    read(
      describeFailure(error, (text) => secrets.text(text)),
      "author",
    ),
    1000,
  );
  if (status === 401 && !hasHeaders) return `The server asks for a token. ${HEADER_FORM}`;
  if (status === 401) return `The server refused the token: ${cause}`;
  if (status === 404 || status === 405) return `${cause}\nGive the whole address, which often ends in /mcp.`;
  return typeof codeOf(error) === "number" ? `Error ${codeOf(error)}: ${cause}` : cause;
}

export async function withRemote(
  url: string,
  options: CommonOptions & { header?: string[] },
  client: Client,
  use: (client: Client) => Promise<number>,
): Promise<number> {
  if (!/^https?:/i.test(url) || !URL.canParse(url))
    throw new UsageError(`"${quotable(url)}" is not an http or https URL.`);
  if (hasCredentials(url)) throw new UsageError(`The URL's credentials would be ${EXPOSED}. ${HEADER_FORM}`);
  const dotenv = options.dotenv === undefined ? undefined : resolve(options.dotenv);
  const { headers: given, secrets } = await readHeaders(options.header ?? [], {
    root: nearestRoot(options.root),
    dotenv,
  });
  let transport: StreamableHTTPClientTransport | undefined;
  try {
    const headers = encodeHeaders(given);
    transport = new StreamableHTTPClientTransport(new URL(url), { fetch: fetchDirectly, requestInit: { headers } });
    await client.connect(transport);
    return await use(client);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(explain(error, options.header !== undefined, secrets));
  } finally {
    // A session that is only abandoned stays on the server until it expires.
    if (transport?.sessionId)
      await within(
        GOODBYE_MS,
        transport.terminateSession().catch(() => {}),
      );
    await client.close();
  }
}
