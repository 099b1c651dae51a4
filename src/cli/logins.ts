// What `login` and `logout` share.

import { variableReader } from "../app/env.js";
import type { Login } from "../app/login.js";
import { placeOfSource } from "../app/project-view.js";
import { Redactor } from "../app/redact.js";
import { Sources } from "../app/sources.js";
import { bindings } from "../bindings/index.js";
import { isCallers, lookUp, nameOf, referencesIn } from "../manifest/template.js";
import { findProject, inspectProject, validManifest } from "../node/project.js";
import { messageOf, UsageError, UserError } from "../util/errors.js";
import { mapValues, own, unique } from "../util/json.js";
import { suggest } from "../util/text.js";
import { type CommonOptions, report } from "./output.js";

export interface Outcome {
  ok: boolean;
  message: string;
}

/** Runs `use` for one source's login, or for each. No code of the project runs, and no other variable is needed. */
export async function forEachLogin(
  wanted: string | undefined,
  options: CommonOptions,
  use: (login: Login, source: string) => Promise<Outcome>,
): Promise<number> {
  const manifest = validManifest(await inspectProject(findProject(options)));
  const { sourceTraits } = manifest;
  const all = Object.keys(sourceTraits).filter((name) => sourceTraits[name]?.login);
  if (all.length === 0)
    throw new UserError("No source has a login. Give its `oauth` the grant authorization-code or device.");
  if (wanted !== undefined && !all.includes(wanted))
    throw new UsageError(`"${wanted}" is not a source with a login. ${suggest(wanted, all)}`);

  const read = await variableReader(manifest, process.env);
  const scope = { input: {}, env: mapValues(manifest.env, (variable, name) => read(name) ?? variable.default) };
  const secrets = new Redactor();
  const sources = new Sources(manifest.sources, bindings, (name) => ({
    ...placeOfSource(manifest, name, scope.env),
    secrets,
  }));

  async function outcomeOf(source: string): Promise<Outcome> {
    const { login: settings, credentials } = own(sourceTraits, source) ?? {};
    const unsetIn = (data: unknown) => referencesIn(data).filter((item) => lookUp(item, scope) === undefined);
    const required = unsetIn(credentials).filter((item) => !isCallers(item) && !manifest.env[nameOf(item)]?.optional);
    const unset = unique([...unsetIn(settings), ...required].map(nameOf));
    const login = unset.length === 0 && (await sources.open(source)).login;
    if (login) return use(login, source);
    return { ok: false, message: `"${source}" has no login until ${unset.join(" and ")} is set.` };
  }

  const results: (Outcome & { source: string })[] = [];
  for (const source of wanted === undefined ? all : [wanted]) {
    const { ok, message } = await outcomeOf(source).catch((error) => ({ ok: false, message: messageOf(error) }));
    const result = { source, ok, message: secrets.text(message) };
    results.push(result);
    if (!options.json) console[ok ? "log" : "error"](result.message);
  }
  await sources.close();
  const ok = results.every((result) => result.ok);
  report(options, { ok, results }, () => "");
  return ok ? 0 : 1;
}
