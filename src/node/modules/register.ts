import { randomUUID } from "node:crypto";
import module from "node:module";
import { codeOf, UserError } from "../../util/errors.js";
import { HOOKS_SOURCE, importModule } from "../../util/package.js";
import type { Message } from "./hooks.js";

/**
 * For each major version of Node, the first release whose in-thread hooks leave CommonJS modules their real `require`.
 * It is written as minor + patch / 100, so 11.01 under 24 means 24.11.1.
 */
const IN_THREAD_SINCE: Record<number, number> = { 22: 22.03, 23: Infinity, 24: 11.01, 25: 1 };

const javascriptUrl = (source: string) => `data:text/javascript;base64,${Buffer.from(source).toString("base64")}`;

interface Hooks {
  send(message: Message): string;
  import(url: string): Promise<Record<string, unknown>>;
}

/** A bundler or a test runner may have taken over our own `import` and `import.meta`, but not this module's. */
const NATIVE = "export const load = (url) => import(url), { resolve } = import.meta;";

async function register(): Promise<Hooks> {
  const runtime = process.versions.bun ? "Bun" : process.versions.deno && "Deno";
  if (runtime)
    throw new UserError(`Handlers need Node's module hooks, and this is ${runtime}. Run toolsheet with Node.`);
  const protocol = `toolsheet-${randomUUID()}:`;
  const [major = 0, minor = 0, patch = 0] = process.versions.node.split(".").map(Number);
  const { registerHooks } = module as { registerHooks?(hooks: object): void };
  const native = (await importModule(javascriptUrl(NATIVE))) as {
    load: Hooks["import"];
    resolve(name: string): string;
  };
  if (registerHooks && minor + patch / 100 >= (IN_THREAD_SINCE[major] ?? 0)) {
    const { initialize, load, resolve } = await import("./hooks.js");
    initialize(protocol);
    registerHooks({ resolve, load });
  } else {
    // Node keeps one module for each URL, and another copy of toolsheet in this process has the same hooks.
    module.register(javascriptUrl(`${HOOKS_SOURCE}\n// ${protocol}`), { data: protocol });
  }

  function send(message: Message): string {
    try {
      return decodeURIComponent(native.resolve(protocol + JSON.stringify(message)).slice(protocol.length));
    } catch (error) {
      // The error may quote the message, which holds the handler's source, so only its code is passed on.
      const code = codeOf(error) ?? "no code";
      throw new UserError(`Another module hook refused toolsheet's request (${code}). Run Node without that hook.`);
    }
  }
  return { send, import: native.load };
}

let registered: Promise<Hooks> | undefined;

/** Registers the hooks on first use, so that a project with no handler pays nothing for them. */
export function connectHooks(): Promise<Hooks> {
  registered ??= register();
  return registered;
}
