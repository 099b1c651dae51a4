import { RPC } from "../api/errors.js";
import type { Manifest } from "../manifest/types.js";
import { type Dict, own } from "../util/json.js";
import type { ImportHandler } from "./binding.js";
import type { Caller, Requester, Route } from "./call.js";
import { Writes } from "./effects/writes.js";
import { LIST_NAMES } from "./events.js";
import type { Extension, ExtensionContext, Hooks } from "./extension.js";
import { createLog } from "./log.js";
import type { Answer } from "./outcome.js";
import { Redactor } from "./redact.js";
import { memoryStore } from "./store.js";
import { Subscriptions } from "./subscriptions.js";
import { openVersion, type Version, type VersionOptions } from "./version.js";

export interface AppOptions extends Partial<Omit<VersionOptions, "hooks">> {
  manifest: Manifest;
  bindings: VersionOptions["bindings"];
  extensions: readonly Extension[];
  importHandler: ImportHandler;
}

/** A project that is being served. Every transport, test and task makes its requests through `request`. */
export interface App extends ExtensionContext {
  /** The version that new requests go to. */
  readonly current: Version;
  /** The protocol extensions to advertise. */
  readonly extensions: NonNullable<Extension["capability"]>;
  /** Those of them that the old era has too. */
  readonly legacyExtensions: App["extensions"];
  readonly legacyMethods: string[];
  /** Finds what a request asks for, without running it. */
  route(method: string, params: Dict): Route | undefined;
  /**
   * Sends new requests to another version, and closes the old one when its calls have ended. With the same
   * `importHandler` the code is the same, so the setup's state is kept. If this throws, the old version serves on.
   */
  reload(manifest: Manifest, importHandler: ImportHandler): Promise<void>;
  /** Tells every listener when this resource changes, until the returned function is called. */
  subscribe(uri: string, caller?: Caller): () => void;
  /** Whether a client is waiting for a call, or was until its connection dropped. */
  readonly isCalling: boolean;
  /** Fails those calls now, and aborts their signals. */
  interrupt(reason: Error): void;
  /** Takes on no more background work, and waits for what is running. */
  stop(): Promise<void>;
  /** Runs the close hooks, and closes the sources and the store. It does not wait for calls. */
  close(): Promise<void>;
}

const NO_INPUT = Object.freeze({});
const CLOSED: Answer = { failure: "failed", code: RPC.internalError, message: "The server has been closed." };

/** What the extensions advertise for a manifest, in each era. */
function capabilitiesOf(extensions: readonly Extension[], manifest: Manifest) {
  const offered = extensions.filter(({ isOffered }) => isOffered?.(manifest) ?? true);
  const merge = (list: Extension[]): App["extensions"] =>
    Object.assign({}, ...list.map(({ capability }) => capability));
  return { modern: merge(offered), legacy: merge(offered.filter(({ isInBothEras }) => isInBothEras)) };
}

export async function createApp({ manifest, extensions, importHandler, ...given }: AppOptions): Promise<App> {
  const { redactor = new Redactor(), store = memoryStore(), log = createLog(redactor) } = given;
  const { observers = [], env = {}, flags = {} } = given;
  const hooks: Hooks[] = [];
  const options = { ...given, redactor, store, log, observers, env, flags, hooks };
  const retiring = new Set<Version>();
  let current: Version;
  let isClosed = false;
  const subscriptions = new Subscriptions(() => current, store.events, log);
  const foreground = () =>
    [...retiring, current].flatMap(({ running }) => running.calls.items()).filter(({ requester }) => !requester.job);
  // Over HTTP the capabilities are read for each request, so they are worked out once for each version.
  let offered = capabilitiesOf(extensions, manifest);

  const app: App = {
    store,
    redactor,
    log,
    get extensions() {
      return offered.modern;
    },
    get legacyExtensions() {
      return offered.legacy;
    },
    legacyMethods: extensions.flatMap(({ legacyMethods }) => legacyMethods ?? []),
    get current() {
      return current;
    },
    get manifest() {
      return current.manifest;
    },
    get catalog() {
      return current.catalog;
    },
    route: (method, params) => own(current.routers, method)?.(params),
    request(method: string, params: Dict, requester: Requester) {
      const route = own(current.routers, method)?.(params, requester);
      if (!route) throw new Error(`There is no method "${method}".`);
      if (isClosed) return Promise.resolve(CLOSED);
      // Every route that runs a binding has the `present` stage, so no bare value comes back.
      const call = { method, params, requester, route, sent: NO_INPUT, input: NO_INPUT, writes: new Writes() };
      return current.handle(call) as Promise<Answer>;
    },
    async reload(next, nextImport) {
      const old = current;
      current = await openVersion(next, nextImport, options, old);
      offered = capabilitiesOf(extensions, next);
      subscriptions.restart();
      for (const list of LIST_NAMES) store.events.deliver({ list });
      retiring.add(old);
      void old.running
        .idle()
        .then(old.close)
        .then(() => retiring.delete(old));
      for (const { ready } of hooks) await ready?.();
    },
    subscribe: (uri, caller) => subscriptions.add(uri, caller),
    get isCalling() {
      return foreground().length > 0;
    },
    interrupt(reason) {
      for (const call of foreground()) call.deadline?.end(reason);
    },
    stop: async () => void (await Promise.all(hooks.map(({ stop }) => stop?.()))),
    async close() {
      isClosed = true;
      await Promise.all(hooks.map(({ close }) => close?.()));
      await Promise.all([...retiring, current].map(({ close }) => close()));
      await store.close();
    },
  };

  hooks.push(...extensions.map((extension) => extension.start(app, { ...flags })));
  current = await openVersion(manifest, importHandler, options);
  try {
    for (const { ready } of hooks) await ready?.();
  } catch (error) {
    await app.close();
    throw error;
  }
  return app;
}
