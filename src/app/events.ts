import type { Announcements, ListName } from "../api/context.js";
import type { Caller } from "./call.js";

export const LIST_NAMES: ListName[] = ["tools", "resources", "prompts"];
/** `isFor` picks the callers for whom the URI stands for what has changed. Without it, that is all of them. */
export type ChangeEvent = { list: ListName } | { uri: string; isFor?(caller?: Caller): boolean };

export const concerns = (event: ChangeEvent, caller?: Caller) => !("uri" in event) || (event.isFor?.(caller) ?? true);

/** Carries changes from handlers to the clients that listen. It outlives a reload. */
export class Events implements Announcements {
  readonly #listeners = new Set<(event: ChangeEvent) => void>();

  /** Told of what handlers announce, to pass it on to other replicas. */
  onAnnounce?: (event: ChangeEvent) => void;

  /** Gives a function that stops listening. */
  listen(listener: (event: ChangeEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  deliver(event: ChangeEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  #announce(event: ChangeEvent): void {
    this.deliver(event);
    this.onAnnounce?.(event);
  }

  readonly resourceUpdated = (uri: string) => this.#announce({ uri: String(uri) });

  readonly listChanged = (list: ListName) => {
    if (!LIST_NAMES.includes(list)) throw new TypeError(`listChanged takes one of: ${LIST_NAMES.join(", ")}.`);
    this.#announce({ list });
  };
}
