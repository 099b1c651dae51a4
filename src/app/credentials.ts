// A credential is a secret by its place in the manifest, whether or not its variable is marked as one.

import type { Env } from "../api/context.js";
import { fillIfComplete, parseTemplate, referencesIn } from "../manifest/template.js";
import type { CredentialPlaces } from "../manifest/traits.js";
import { actionsOf, type Manifest } from "../manifest/types.js";
import { isCredentialParameter } from "../util/credential-names.js";
import { mapValues } from "../util/json.js";
import { percentDecode } from "../util/url-credentials.js";

const SHORTEST_KEY = 16;

/** Whether text could be in any result, as `test`, `postgres` and `1234` could. Redacting it would damage those. */
const isOrdinary = (text: string) => /^(.{0,5}|\d{6,7}|[A-Z]?[a-z]{1,14}|[A-Z]{1,15})$/s.test(text);

const distinctive = (texts: string[]) => texts.filter((text) => !isOrdinary(text));

function inLogin(username: string, password: string): string[] {
  // Many APIs take a key as the user's name, with no password or a placeholder such as X.
  const isKey = username.length >= SHORTEST_KEY && (password.length <= 1 || password === "x-oauth-basic");
  const pair = Buffer.from(`${username}:${password}`).toString("base64");
  return distinctive([isKey ? username : password, pair]);
}

function inUrl(text: string): string[] {
  // A password that has an unencoded / or # makes its URL malformed.
  const pattern = URL.canParse(text)
    ? /^([\w+]+):\/\/([^/?#:]*)(?::([^/?#]*))?@(.*)/s
    : /^([\w+]+):\/\/([^/:]*):(.*)@(.*)/s;
  const [, scheme = "", username = "", password = "", rest = ""] = pattern.exec(text) ?? [];
  const query = [...new URLSearchParams(/\?([^#]*)/.exec(text)?.[1])];
  const keys = distinctive(query.flatMap(([name, value]) => (isCredentialParameter(name) ? [value] : [])));
  // A password that is a word, or also the name of the user or the database, is a secret only within a URL.
  const isWord = isOrdinary(password) || [username, ...rest.split(/[:/?]/)].includes(password);
  const passwords = isWord ? [`${username}:${password}@`] : [password, percentDecode(password)];
  const isHttp = /^https?$/i.test(scheme) && username !== "";
  const login = isHttp ? inLogin(percentDecode(username), percentDecode(password)) : [];
  return [...keys, ...(password ? passwords : []), ...login];
}

/** The credentials of a project's sources and requests, and those inside the URLs that its variables hold. */
export function credentialsIn(manifest: Manifest, given: Env): string[] {
  // A variable with `secret: false` counts as unset, so that neither it nor a text that is made from it is found.
  const env = mapValues(given, (value, name) => (manifest.env[name]?.secret === false ? undefined : value));
  const fill = (template = "") => fillIfComplete(template, { input: {}, env }) ?? "";

  function inValue(template: string): string[] {
    const whole = fill(template);
    const [, scheme, credential = whole] = /^([a-z-]+) +(\S.*)/is.exec(whole) ?? [];
    const variables = referencesIn(template).map(({ text }) => fill(text));
    return distinctive([scheme && isOrdinary(credential) ? whole : credential, ...variables]);
  }

  /** A caller's values are left out, so that the variables beside them are still found. */
  const fillUrl = (template: string) =>
    parseTemplate(template)
      .map((part) => (typeof part === "string" ? part : fill(part.text)))
      .join("");

  const inPlaces = ({ values = [], urls = [], login }: CredentialPlaces = {}) => [
    ...values.flatMap(inValue),
    ...urls.map(fillUrl).flatMap(inUrl),
    ...(login ? inLogin(fill(login.username), fill(login.password)) : []),
  ];
  const sources = Object.values(manifest.sourceTraits);
  const actions = manifest.entries.flatMap(actionsOf).map(({ traits }) => traits);
  return [
    ...[...sources, ...actions].flatMap(({ credentials }) => (credentials ? inPlaces(credentials) : [])),
    ...inPlaces({ urls: sources.flatMap(({ database }) => database ?? []) }),
    ...Object.values(env).flatMap((value) => (/^[\w+]+:\/\//.test(value) ? inUrl(value) : [])),
  ];
}

/** The variables that are secrets whatever their values are: by their mark, or by their place. */
export function secretVariables(manifest: Manifest): string[] {
  const standIn = (name: string) => `stand-in-for-${name}-0`;
  const found = credentialsIn(
    manifest,
    mapValues(manifest.env, (_, name) => standIn(name)),
  );
  return Object.keys(manifest.env).filter(
    (name) => manifest.env[name]?.secret ?? found.some((credential) => credential.includes(standIn(name))),
  );
}
