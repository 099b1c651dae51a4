// Picks the way to a server: directly, or through the proxy that the environment names.

import { BlockList, isIP } from "node:net";
import type { SecureContext } from "node:tls";
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import { UpstreamError } from "./errors.js";

/** As in curl, the lower-case name wins, and an address with no scheme is an HTTP proxy. */
function proxyIn(name: string): string {
  const value = (process.env[name.toLowerCase()] ?? process.env[name] ?? "").trim();
  const url = value === "" || value.includes("://") ? value : `http://${value}`;
  // The value is not shown, since it may hold a password.
  if (url && !URL.canParse(url)) throw new UpstreamError(`${name} is not a URL. Write it as http://host:port.`);
  return url;
}

const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");

/** The addresses and ranges in NO_PROXY, such as `::1` and `10.0.0.0/8`. undici reads only its names. */
function exemptAddresses(): BlockList {
  const list = new BlockList();
  for (const entry of (process.env.no_proxy ?? process.env.NO_PROXY ?? "").split(/[,\s]/)) {
    const [, address = "", prefix] = /^\[?([\da-f.:]+)\]?(?:\/(\d+))?$/i.exec(entry) ?? [];
    const bits = isIP(address) === 6 ? 128 : 32;
    if (isIP(address) && Number(prefix ?? 0) <= bits)
      list.addSubnet(address, Number(prefix ?? bits), familyOf(address));
  }
  return list;
}

/** `secureContext` applies to the server, and not to a proxy on the way. */
export function proxiedAgent(secureContext?: SecureContext): Dispatcher {
  const direct = new Agent(secureContext && { connect: { secureContext } });
  const exempt = exemptAddresses();
  return new EnvHttpProxyAgent({
    httpProxy: proxyIn("HTTP_PROXY"),
    httpsProxy: proxyIn("HTTPS_PROXY"),
    proxyTunnel: false,
    ...(secureContext && { requestTls: { secureContext } }),
  }).compose((dispatch) => (options, handler) => {
    const host = new URL(options.origin ?? "").hostname.replace(/[[\]]/g, "");
    return isIP(host) && exempt.check(host, familyOf(host))
      ? direct.dispatch(options, handler)
      : dispatch(options, handler);
  });
}
