// Asks each source that can describe itself for the types of its statements and tables.

import type { Env } from "../../api/context.js";
import type { Binding } from "../../app/binding.js";
import { credentialsIn } from "../../app/credentials.js";
import { Deadline } from "../../app/deadline.js";
import { resolveEnv, variableReader } from "../../app/env.js";
import { Redactor } from "../../app/redact.js";
import { Sources } from "../../app/sources.js";
import { recordedFor, recordKey, type SourceTypes, type TypeRecord } from "../../manifest/infer/record.js";
import { referencesIn } from "../../manifest/template.js";
import { actionsOf, type Manifest } from "../../manifest/types.js";
import { features } from "../../node/features.js";
import { type Diagnostic, diagnostic, type Place } from "../../util/diagnostic.js";
import { messageOf } from "../../util/errors.js";
import { mapValues, own } from "../../util/json.js";
import { DOWN } from "../probe.js";

export interface AskOptions {
  /** Where variables come from, before the env file. By default, the process's. */
  env?: Env;
  /** The milliseconds that a source has to show that it is up. */
  patience?: number;
}

const ANSWER_MS = 60_000;

/** What cannot be described stays as it is in `earlier`, and is among the faults. */
export async function askSources(
  manifest: Manifest,
  earlier: TypeRecord | undefined,
  { env: given = process.env, patience = 15_000 }: AskOptions,
): Promise<{ record: TypeRecord; faults: Diagnostic[] }> {
  const { root, dotenv } = manifest;
  const read = await variableReader(manifest, given);
  const env = mapValues(manifest.env, (variable, name) => read(name) ?? variable.default);
  const secretValues = Object.keys(env).flatMap((name) => (manifest.env[name]?.secret && env[name]) || []);
  const secrets = new Redactor();
  for (const secret of [...secretValues, ...credentialsIn(manifest, env)]) secrets.add(secret);
  const sources = new Sources(manifest.sources, features.bindings, () => ({
    root,
    dotenv,
    scope: { input: {}, env },
    secrets,
  }));
  const faults: Diagnostic[] = [];

  function within<T>(name: string, milliseconds: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const deadline = new Deadline(`"${name}"`, milliseconds);
    return deadline.race(() => work(deadline.signal));
  }
  function note(name: string, place: Place, failure: typeof DOWN, error: unknown): void {
    faults.push(diagnostic(place, { ...failure, message: secrets.text(`${name}: ${messageOf(error)}`) }));
  }

  async function ask(name: string, binding: Binding, describer: NonNullable<Binding["describer"]>) {
    // Only this source's variables need be set.
    const used = new Set(referencesIn(own(manifest.sources, name)).map(({ path }) => path.join(".")));
    const needed = mapValues(manifest.env, (variable, key) => (used.has(`env.${key}`) ? variable : undefined));
    resolveEnv({ ...manifest, env: needed }, read);
    const opened = await sources.open(name);
    await within(name, patience, (signal) => opened.probe(signal));
    const all = await within(name, ANSWER_MS, (signal) => describer.tables(opened, signal));
    // A file is a table to DuckDB, and its path may come from a secret.
    let tables = mapValues(all, (columns, table) =>
      secretValues.some((text) => table.includes(text)) ? undefined : columns,
    );
    const statements: SourceTypes["statements"] = {};
    for (const entry of manifest.entries)
      for (const action of actionsOf(entry).filter(
        (one) => one.binding === binding.key && one.traits.source === name,
      )) {
        const key = recordKey(entry, action);
        const describe = (signal: AbortSignal) => describer.statement(action.spec, { manifest, entry }, opened, signal);
        const described = await within(key, ANSWER_MS, describe).catch((error) => {
          const hint = `Correct its \`${binding.key}\`, or provide what it needs.`;
          note(key, entry.place, { code: "would-fail", hint }, error);
          // The database may be the wrong one, or may lack its migrations.
          tables = own(earlier?.sources, name)?.tables ?? tables;
          return recordedFor(earlier, entry, action);
        });
        if (described) statements[key] = described;
      }
    return { statements, tables };
  }

  const asking = Object.entries(manifest.sourcePlaces).map(async ([name, place]) => {
    const binding: Binding | undefined = features.bindings.find(({ key }) => key in (manifest.sources[name] ?? {}));
    if (!binding?.describer) return [];
    const types = await ask(name, binding, binding.describer).catch((error) => {
      note(name, place, DOWN, error);
      return own(earlier?.sources, name);
    });
    return types ? [[name, types] as const] : [];
  });
  const described = await Promise.all(asking).finally(() => sources.close());
  return { record: { format: 1, sources: Object.fromEntries(described.flat()) }, faults };
}
