// Basic authentication.

import type { Secrets } from "../../app/binding.js";
import { hasCredentials, percentDecode } from "../../util/url-credentials.js";

export const basicAuthorization = (username: string, password: string) =>
  `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;

/** The header for a URL's credentials, if it has any. It becomes a secret, since the other side may repeat it. */
export function headersOfUrl(url: URL, secrets: Secrets): { authorization?: string } {
  if (!hasCredentials(url)) return {};
  const authorization = basicAuthorization(percentDecode(url.username), percentDecode(url.password));
  secrets.add(authorization.slice("Basic ".length));
  return { authorization };
}
