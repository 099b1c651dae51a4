import type { Env } from "../api/context.js";
import { pathFrom } from "../manifest/projects.js";
import { requestHeadersOf } from "../manifest/request-headers.js";
import type { CannedReplies } from "../manifest/tests.js";
import { type Action, type Entry, type Manifest, type Project, toolsByName } from "../manifest/types.js";
import { UserError } from "../util/errors.js";
import { type Dict, mapValues } from "../util/json.js";
import { memoize } from "../util/memoize.js";
import type { BindContext, Binding, Connection, ImportHandler } from "./binding.js";
import type { Next, Router, Stage } from "./call.js";
import { Catalog } from "./catalog.js";
import type { ProjectContext } from "./context.js";
import { credentialsIn } from "./credentials.js";
import { timeoutOf } from "./deadline.js";
import { Door } from "./effects/door.js";
import { resolveEnv, variableReader } from "./env.js";
import type { Hooks, StagesAt } from "./extension.js";
import type { Log } from "./log.js";
import { loginSources } from "./login.js";
import { type Narrowing, narrow } from "./narrow.js";
import { toolCaller } from "./nested.js";
import { createOperations, limitsOf } from "./operations.js";
import { requestPipeline } from "./pipeline.js";
import { envOf, placeOfSource, toolsOf } from "./project-view.js";
import type { Redactor } from "./redact.js";
import { Seal, STATE_KEY } from "./replay/seal.js";
import { ECHO_MARK } from "./request-headers.js";
import { nestedPresenter } from "./results/nested.js";
import { coreRouters } from "./routes.js";
import { Running } from "./running.js";
import { Setup } from "./setup.js";
import { Sources, sourceWarnings } from "./sources.js";
import type { Store } from "./store.js";
import { usable } from "./value/facts.js";
import { lendValue } from "./value/returned.js";
import type { Value } from "./value/value.js";

/** What stays the same from one version of a project to the next. */
export interface VersionOptions {
  bindings: readonly Binding[];
  hooks: Hooks[];
  /** Stages that see every request, outermost first. */
  observers: Stage[];
  store: Store;
  redactor: Redactor;
  log: Log;
  /** Where variables come from, before the env file. */
  env: Env;
  flags: Narrowing;
  canned?: CannedReplies;
}

/** One version of a project, ready to serve. It never changes: a reload makes another. */
export interface Version {
  manifest: Manifest;
  catalog: Catalog;
  env: Env;
  /** The names of the headers that its sources read from a request. */
  requestHeaders: string[];
  seal: Seal;
  setup: Setup;
  sources: Sources;
  running: Running;
  routers: Dict<Router>;
  /** The request pipeline. */
  handle: Next;
  bindingOf(entry: Entry, action: Action): [Binding, BindContext<Connection>];
  /** Does not wait for the calls that are running. */
  close(): Promise<void>;
}

/** Reads the environment and runs the setup module. Pipelines, handlers and sources wait for their first call. */
export async function openVersion(
  manifest: Manifest,
  importHandler: ImportHandler,
  { bindings, hooks, observers, store, redactor, log, flags, canned, env: given }: VersionOptions,
  previous?: Version,
): Promise<Version> {
  const { server, sourceTraits, own, included = [] } = manifest;
  const entries = narrow(manifest.entries, flags);
  const read = await variableReader(manifest, given);
  const env = resolveEnv(manifest, read);
  const secrets = Object.keys(env).filter((name) => manifest.env[name]?.secret);
  for (const value of [...secrets, STATE_KEY].map(read)) if (value) redactor.add(value);
  for (const credential of new Set(credentialsIn(manifest, env))) redactor.add(credential);
  const requestHeaders = requestHeadersOf(Object.values(sourceTraits));
  if (requestHeaders.length > 0) redactor.add(ECHO_MARK);
  const seal = new Seal(read(STATE_KEY));
  for (const { code, message, hint } of await sourceWarnings(manifest, bindings, read))
    log(`warning[${code}]: ${message}. ${hint}`);

  const kept = previous?.setup.importHandler === importHandler ? previous.setup.retain() : undefined;
  const setup = kept ?? new Setup(importHandler, log);
  for (const project of kept ? [] : [...included, own]) {
    const reference = (project === own ? manifest : project?.manifest)?.setup;
    const fault =
      reference && (await setup.run(pathFrom(project, reference), envOf(project, env), store.events, project?.path));
    if (fault) throw new UserError(redactor.text(fault));
  }

  const isRehearsal = canned && server.settings.testRollback !== false;
  const sources = new Sources(manifest.sources, bindings, (name) => ({
    ...placeOfSource(manifest, name, env),
    secrets: redactor,
    isRehearsal,
  }));
  const door = new Door(sources.open, flags.readOnly === true, canned, redactor);
  const sourcesFor =
    (names: Dict<string>): ProjectContext["sourcesFor"] =>
    (call, context, loan) => {
      const { entry } = call.route;
      const limits = limitsOf(manifest, entry);
      const timeout = timeoutOf(entry, server, call.requester.job);
      const signal = call.deadline?.ended ?? context.signal;
      const [lend, take] = [(value: Value) => lendValue(value, loan), (given: unknown) => usable(loan.take(given))];
      return sources.handles(names, { call, context, signal, limits, timeout, door, lend, take });
    };

  let tools: Map<string, Entry> | undefined;
  const allTools = () => (tools ??= toolsByName(manifest.entries));
  const handle = requestPipeline(observers, manifest.entries, log);
  const projectOf = memoize((project: Project | undefined = own): ProjectContext => {
    const names = project?.sources ?? mapValues(manifest.sources, (_, name) => name);
    return {
      state: setup.states.get(project?.path ?? ""),
      env: envOf(project, env),
      events: store.events,
      redactor,
      callTool: toolCaller(
        toolsOf(project, allTools),
        handle,
        (entry) => pipelineOf(entry, entry.action, nestedPresenter),
        door,
      ),
      sourcesFor: Object.keys(names).length > 0 ? sourcesFor(names) : undefined,
    };
  });
  const logins = new Map(
    loginSources(manifest, env).map((name) => [name, async () => (await sources.open(name)).login]),
  );
  const running = new Running(previous?.running);
  const stagesAt: StagesAt = (place) => hooks.flatMap(({ stages }) => stages?.[place] ?? []);
  const { bindingOf, pipelineOf } = createOperations(
    { manifest, bindings, sources, door, stagesAt },
    {
      server,
      redactor,
      log,
      store,
      seal,
      running,
      projectOf,
      importHandler,
      allTools,
      logins,
      sourceTraits,
      isTest: canned !== undefined,
    },
  );

  const exposureRules = hooks.flatMap(({ exposure }) => exposure ?? []);
  const catalog = new Catalog(entries, exposureRules);
  const routers = coreRouters(catalog, allTools, server, pipelineOf, log);
  for (const extension of hooks) Object.assign(routers, extension.routers?.({ ...routers }, catalog, server));
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= setup.release().then(() => sources.close()));
  return { manifest, catalog, env, requestHeaders, seal, setup, sources, running, routers, handle, bindingOf, close };
}
