// The flag `--header`, whose credentials are given as variables.

import { envFileOf, variableReader } from "../app/env.js";
import { Redactor } from "../app/redact.js";
import { fillMembers, parseTemplate, referencesIn, referencesOf } from "../manifest/template.js";
import type { ProjectPaths } from "../manifest/types.js";
import { UsageError, UserError } from "../util/errors.js";
import type { Dict } from "../util/json.js";
import { isHeaderName } from "../util/text.js";

export const EXPOSED = "in your shell's history and the list of processes";
export const HEADER_FORM = "Write --header 'Authorization: Bearer ${env.NAME}', in single quotes, and set NAME.";

/** `fate` says what would become of a credential that is typed out. */
export function parseHeader(line: string, fate: string): [string, string] {
  const [, name = "", value = ""] = /^([^:]*):\s*(.*)$/.exec(line) ?? [];
  const references = referencesOf(parseTemplate(value));
  if (!isHeaderName(name) || references.some(({ text }) => !/^\$\{env\.[A-Za-z_]\w*\}$/.test(text)))
    throw new UsageError(`That is not a header. ${HEADER_FORM}`);
  if (references.length === 0 && /authorization|cookie|key|token|secret/i.test(name))
    throw new UsageError(`The value of ${name} would be ${fate}. ${HEADER_FORM}`);
  return [name, value];
}

/** The headers that these flags give, with their variables filled in. */
export async function readHeaders(lines: string[], paths: ProjectPaths) {
  // Without the flag no env file is needed, so `dev` can wait for one that is missing.
  if (lines.length === 0) return { headers: {}, secrets: new Redactor() };
  const written = Object.fromEntries(lines.map((line) => parseHeader(line, EXPOSED)));
  const { env, secrets } = await readSecrets(written, paths);
  return { headers: fillMembers(written, { input: {}, env }), secrets };
}

/** The variables that some templates refer to, and a redactor that knows their values. */
export async function readSecrets(templates: object, paths: ProjectPaths) {
  const [read, secrets] = [await variableReader(paths, process.env), new Redactor()];
  const env: Dict<string> = {};
  for (const { path } of referencesIn(templates)) {
    const [, name = ""] = path;
    const value = read(name);
    if (value === undefined)
      throw new UserError(`${name} is not set. Set it in your shell, or in ${envFileOf(paths)}.`);
    env[name] = value;
    secrets.add(value);
  }
  return { env, secrets };
}
