import { inputParser } from "../schema/parser.js";
import { valueAt } from "../util/json.js";
import { clip } from "../util/text.js";
import type { Caller } from "./call.js";
import type { Events } from "./events.js";
import type { Log } from "./log.js";
import type { Version } from "./version.js";

/** Each one costs a look at the disk every second. */
const MAX_WATCHED = 1000;

interface Watch {
  uri: string;
  caller?: Caller;
  subscribers: number;
  stop?(): void;
}

/** Watches the resources that clients have subscribed to, where their binding can tell when they change. */
export class Subscriptions {
  readonly #watches = new Map<string, Watch>();
  #watched = 0;

  constructor(
    private readonly current: () => Version,
    private readonly events: Events,
    private readonly log: Log,
  ) {}

  /** Gives a function that ends the subscription. */
  add(uri: string, caller?: Caller): () => void {
    const key = this.#keyOf(uri, caller);
    const watch = this.#watches.get(key) ?? { uri, caller, subscribers: 0 };
    this.#watches.set(key, watch);
    if (watch.subscribers++ === 0) this.#start(watch);
    return () => {
      if (--watch.subscribers > 0) return;
      this.#stop(watch);
      this.#watches.delete(key);
    };
  }

  /** After a reload, a URI may stand for something else. */
  restart(): void {
    for (const watch of this.#watches.values()) {
      this.#stop(watch);
      this.#start(watch);
    }
  }

  /** A path may refer to the caller's claims, and then each caller has a file of their own. */
  #keyOf(uri: string, caller?: Caller): string {
    const found = this.current().catalog.resolve(uri);
    const paths = ("entry" in found && found.entry.claims) || [];
    return JSON.stringify([uri, ...paths.map((path) => valueAt(caller?.claims, path))]);
  }

  #start(watch: Watch): void {
    const { uri, caller } = watch;
    const { catalog, bindingOf, env } = this.current();
    const found = catalog.resolve(uri);
    if ("failure" in found) return;
    const { action, input } = found.entry;
    const [binding, context] = bindingOf(found.entry, action);
    const parsed = binding.watch && inputParser(input)(found.input);
    if (!parsed || parsed.problems) return;
    if (this.#watched >= MAX_WATCHED) {
      this.log(`${MAX_WATCHED} resources are being watched, so ${clip(uri, 200)} is not`);
      return;
    }
    const scope = { input: parsed.value, env, user: caller?.claims };
    const key = this.#keyOf(uri, caller);
    const isFor = found.entry.claims?.length ? (other?: Caller) => this.#keyOf(uri, other) === key : undefined;
    watch.stop = binding.watch?.(action.spec, context, scope, () => this.events.deliver({ uri, isFor }));
    if (watch.stop) this.#watched++;
  }

  #stop(watch: Watch): void {
    if (watch.stop) this.#watched--;
    watch.stop?.();
    watch.stop = undefined;
  }
}
