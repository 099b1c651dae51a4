// Reads a connection URL. Its parameters are the options of the `mysql` client.

import type { Finding } from "../../../util/diagnostic.js";
import { percentDecode } from "../../../util/url-credentials.js";
import { ignoredParameter, isPort, splitAt } from "../url-parts.js";

const PARAMETERS = [
  "socket",
  "connect-timeout",
  "ssl-mode",
  "ssl-ca",
  "ssl-crl",
  "ssl-cert",
  "ssl-key",
  "get-server-public-key",
  "server-public-key-path",
  "enable-cleartext-plugin",
] as const;
const MODES = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"];
/** The credentials end at the last `@` before the path, so that a password may hold a plain `@`, `#` or `?`. */
const URL_PARTS = /^[^:]+:\/\/(?:([^/]*)@)?(?:\[([^\]]*)\]|([^:/?]*))(?::([^/?]*))?(?:\/([^?]*))?(?:\?(.*))?$/s;

export type Options = Partial<Record<(typeof PARAMETERS)[number], string>>;

export interface Target {
  host: string;
  port: number;
  user: string;
  password: string;
  database: string;
  mode: string;
  options: Options;
}

/** Other clients write `ssl_mode` or `sslMode`. */
const plain = (name: string) => name.replace(/[-_]/g, "").toLowerCase();

function optionsOf(url: string): { options: Options; ignored: string[] } {
  const options: Options = {};
  const ignored: string[] = [];
  for (const pair of (URL_PARTS.exec(url)?.[6] ?? "").split("&").filter(Boolean)) {
    const [name, value] = splitAt(pair, "=");
    const known = PARAMETERS.find((parameter) => plain(parameter) === plain(name));
    if (known) options[known] = value;
    // What is not plainly a parameter may be the rest of a password, so it is not named.
    else ignored.push(/^[\w-]+=/.test(pair) ? name : "…");
  }
  return { options, ignored };
}

const modeOf = (options: Options) =>
  options["ssl-mode"]?.toUpperCase().replace("-", "_") ?? (options["ssl-ca"] ? "VERIFY_CA" : "PREFERRED");

/** Throws if the URL cannot be used. */
export function readUrl(url: string): Target {
  const parts = URL_PARTS.exec(url);
  const [, credentials = "", bracketed, name, port = "3306", path = ""] = parts ?? [];
  // The text is not shown, because it is part of the password if that holds a `/`.
  if (!parts || !isPort(port) || path.includes("@"))
    throw new Error("the URL is not mysql://user:password@host:port/database. In a password, write / as %2F");
  const { options, ignored } = optionsOf(url);
  const mode = modeOf(options);
  if (!MODES.includes(mode)) throw new Error(`ssl-mode is "${mode}"; expected one of ${MODES.join(", ")}`);
  // To ignore another client's way of asking for TLS would leave the connection weaker than its author thinks.
  const foreign = ignored.find((parameter) => /ssl|tls/i.test(parameter));
  if (foreign) throw new Error(`the URL's parameter "${foreign}" is not known. Ask for TLS with ssl-mode and ssl-ca`);
  if (mode === "VERIFY_CA" && !options["ssl-ca"]) throw new Error("ssl-mode=VERIFY_CA needs ssl-ca=FILE");
  if (!/^\d+$/.test(options["connect-timeout"] ?? "0"))
    throw new Error("connect-timeout is not a whole number of seconds");
  const [user, password] = splitAt(credentials, ":");
  const host = percentDecode(bracketed ?? name ?? "") || "localhost";
  return { host, port: Number(port), user, password, database: percentDecode(path), mode, options };
}

export function warningsOf(url: string): Finding[] {
  const { options, ignored } = optionsOf(url);
  const warnings = ignored.map((name) => ignoredParameter(name, PARAMETERS));
  const mode = modeOf(options);
  const asksForTls = options["ssl-mode"] ?? options["ssl-ca"] ?? options["ssl-cert"];
  if (asksForTls && /^(PREFERRED|REQUIRED|VERIFY_CA)$/.test(mode) && !options.socket) {
    warnings.push({
      code: "unverified-tls",
      message: `ssl-mode=${mode} does not check that the certificate is this host's, so another server could pose as it`,
      hint: "Use ssl-mode=VERIFY_IDENTITY, with ssl-ca=FILE if the certificate's authority is not a public one.",
    });
  }
  return warnings;
}
