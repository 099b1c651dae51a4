// Makes requests with the files that a source's `tls` names.

import { createPrivateKey, X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import type { Dispatcher } from "undici";
import { codeOf, messageOf, UpstreamError } from "../../util/errors.js";
import { type Dict, mapValues } from "../../util/json.js";
import { proxiedAgent } from "../../util/proxied-agent.js";
import { type Fetch, proxiedFetch } from "../../util/proxied-fetch.js";
import { serverFault } from "../../util/words.js";

const fault = (message: string) =>
  Object.assign(
    new UpstreamError(serverFault("The server's TLS certificates cannot be used, so nothing was sent.", message)),
    { wasSent: false },
  );

function read(name: string, file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    const cause = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${codeOf(error)})`;
    throw fault(`The tls.${name} file ${file} ${cause}.`);
  }
}

/** Node has no way to add an authority to those that it trusts, so they are listed again. */
function usualAuthorities(): string[] {
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  return [...rootCertificates, ...(extra && existsSync(extra) ? [readFileSync(extra, "utf8")] : [])];
}

/** Node would pass over a bad authority without a word, and would not say which other file is bad. */
function contextOf(files: Dict<string>, texts: Dict<string>, trustsUsual: boolean): SecureContext {
  const { ca, cert, key } = texts;
  if ((cert === undefined) !== (key === undefined))
    throw fault("tls.cert and tls.key go together. Set the variables of both, or of neither.");
  for (const [name, text] of Object.entries(texts)) {
    try {
      if (name === "key") createPrivateKey(text);
      else new X509Certificate(text);
    } catch {
      const wanted = name === "key" ? "a PEM private key with no passphrase" : "a PEM certificate";
      throw fault(`The tls.${name} file ${files[name]} is not ${wanted}.`);
    }
  }
  if (cert && key && !new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)))
    throw fault(`The tls.key file ${files.key} is not the key of the first certificate in ${files.cert}.`);
  try {
    return createSecureContext({ ca: ca && trustsUsual ? [ca, ...usualAuthorities()] : ca, cert, key });
  } catch (error) {
    throw fault(`The tls files cannot be used: ${messageOf(error)}`);
  }
}

/** The files are read for each request, so that a renewed certificate needs no restart. */
export function fetchWithTls(paths: Dict<string>, root: string, { trustsUsual = false } = {}): Fetch {
  const files = mapValues(paths, (path) => resolve(root, path));
  if (Object.keys(files).length === 0) return proxiedFetch;
  let current: { version: string; agent: Dispatcher } | undefined;
  return async (url, init) => {
    const texts = mapValues(files, (file, name) => read(name, file));
    const version = JSON.stringify(texts);
    // An agent that is dropped finishes its requests, and its idle connections then close by themselves.
    if (current?.version !== version) current = { version, agent: proxiedAgent(contextOf(files, texts, trustsUsual)) };
    return proxiedFetch(url, init, current.agent);
  };
}
