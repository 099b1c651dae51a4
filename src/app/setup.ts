import type { Env, SetupContext } from "../api/context.js";
import { messageOf } from "../util/errors.js";
import type { ImportHandler } from "./binding.js";
import type { Events } from "./events.js";
import type { Log } from "./log.js";

/** One run of the projects' setup modules: the states that they returned, and the hooks that they registered. */
export class Setup {
  /** By the path of each project. That of the one that is served is empty. */
  readonly states = new Map<string, unknown>();
  readonly #hooks: (() => unknown)[] = [];
  /** The versions that use it. A reload that changes no code adds one. */
  #users = 1;

  constructor(
    readonly importHandler: ImportHandler,
    private readonly log: Log,
  ) {}

  /** Gives the reason if the module fails, after running the hooks that it had registered by then. */
  async run(
    reference: string,
    env: Env,
    { resourceUpdated, listChanged }: Events,
    path = "",
  ): Promise<string | undefined> {
    const context: SetupContext = { env, resourceUpdated, listChanged, onClose: (hook) => void this.#hooks.push(hook) };
    try {
      const setup = (await this.importHandler(reference)) as (context: SetupContext) => unknown;
      this.states.set(path, await setup(context));
      return undefined;
    } catch (error) {
      this.log("setup failed:", error);
      await this.release();
      return `The setup module ${reference} failed: ${messageOf(error)}`;
    }
  }

  retain(): this {
    this.#users++;
    return this;
  }

  /** When its last user has gone, runs the close hooks, last first. */
  async release(): Promise<void> {
    if (--this.#users > 0) return;
    for (const hook of this.#hooks.splice(0).reverse()) {
      try {
        await hook();
      } catch (error) {
        this.log("a close hook failed:", error);
      }
    }
  }
}
