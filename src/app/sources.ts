import type { Manifest } from "../manifest/types.js";
import { type Diagnostic, diagnostic } from "../util/diagnostic.js";
import { type Dict, mapValues, own } from "../util/json.js";
import type { Binding, Connection, SourceContext, SourceUse } from "./binding.js";
import type { ReadVariable } from "./env.js";

/** A source's one key names the binding that it belongs to. */
const ownerOf = (bindings: readonly Binding[], spec: Dict) => bindings.find(({ key }) => key in spec);

/** The warnings that depend on the values of variables, and so cannot be found when the manifest loads. */
export async function sourceWarnings(
  { sources, sourcePlaces, env }: Manifest,
  bindings: readonly Binding[],
  read: ReadVariable,
): Promise<Diagnostic[]> {
  const scope = { input: {}, env: mapValues(env, (variable, name) => read(name) ?? variable.default) };
  const warnings: Diagnostic[] = [];
  for (const [name, place] of Object.entries(sourcePlaces)) {
    const spec = own(sources, name) ?? {};
    const binding = ownerOf(bindings, spec);
    for (const finding of (await binding?.source?.warnings?.(spec[binding.key], scope)) ?? [])
      warnings.push(diagnostic(place, { ...finding, severity: "warning", message: `${name}: ${finding.message}` }));
  }
  return warnings;
}

/** The manifest's sources. Each is opened on its first use. */
export class Sources {
  readonly #connections = new Map<string, Promise<Connection>>();

  constructor(
    private readonly specs: Manifest["sources"],
    private readonly bindings: readonly Binding[],
    private readonly contextOf: (name: string) => SourceContext,
  ) {}

  readonly open = (name: string): Promise<Connection> => {
    const connection = this.#connections.get(name) ?? this.#connect(name);
    this.#connections.set(name, connection);
    return connection;
  };

  /** What a handler finds in `ctx.sources`. `names` has the source that each name of its project stands for. */
  handles(names: Dict<string>, use: Omit<SourceUse, "name" | "open">): Dict {
    return mapValues(names, (name) =>
      ownerOf(this.bindings, own(this.specs, name) ?? {})?.source?.handle.make({
        ...use,
        name,
        open: () => this.open(name),
      }),
    );
  }

  /** Undoes the writes of a test. */
  async undo(): Promise<void> {
    await Promise.allSettled([...this.#connections.values()].map(async (opening) => (await opening).undo?.()));
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#connections.values()].map(async (opening) => (await opening).close()));
    this.#connections.clear();
  }

  async #connect(name: string): Promise<Connection> {
    const spec = own(this.specs, name) ?? {};
    const binding = ownerOf(this.bindings, spec);
    if (!binding?.source) throw new Error(`There is no source "${name}".`);
    return binding.source.open(spec[binding.key], this.contextOf(name));
  }
}
