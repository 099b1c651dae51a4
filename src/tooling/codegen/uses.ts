import { type Action, type Entry, isModule, type Manifest, parseModule } from "../../manifest/types.js";
import { unique } from "../../util/json.js";
import { capitalize } from "./names.js";
import { stepsKey } from "./steps.js";

/** One place where the manifest binds a handler, or one middleware. */
export interface HandlerUse {
  reference: string;
  /** The generated type that the handler must have. */
  type: string;
  name: string;
  label: string;
  isMiddleware?: boolean;
}

function usesIn(entry: Entry): HandlerUse[] {
  const { kind, name, action, complete = {}, list } = entry;
  const use = ({ traits: { module } }: Action, type: string, role: string): HandlerUse[] =>
    module
      ? [{ reference: module, type, name: `${role} ${name}`.trim(), label: `${role} ${kind} ${name}`.trim() }]
      : [];
  return [
    ...use(action, `${capitalize(kind)}<${JSON.stringify(name)}>`, ""),
    ...Object.entries(action.steps ?? {}).flatMap(([key, step]) =>
      use(step, `Step<${stepsKey(entry)}, ${JSON.stringify(key)}>`, `step ${key} of`),
    ),
    ...(list ? use(list, "ResourceList", "list of") : []),
    ...Object.entries(complete).flatMap(([argument, completer]) =>
      use(completer, "Completion", `complete ${argument} of`),
    ),
  ];
}

const spell = ({ path, exported }: { path: string; exported?: string }) =>
  exported === "default" ? path : `${path}#${exported}`;
const normalize = (reference: string) => spell(parseModule(reference));

export function handlerUses(manifest: Manifest): HandlerUse[] {
  const { entries, dependencies, setup } = manifest;
  const handlers = entries.flatMap(usesIn);
  const others = new Set([...handlers.map(({ reference }) => reference), ...(setup ? [setup] : [])].map(normalize));
  // Middleware that no entry has inherited yet is known only as a module that the manifest needs.
  const unused = dependencies
    .filter(isModule)
    .map(spell)
    .filter((reference) => !others.has(reference));
  const middleware = unique([...unique(entries.flatMap((entry) => entry.middleware ?? [])).map(normalize), ...unused]);
  return [
    ...handlers,
    ...middleware.map((reference) => ({
      reference,
      type: "Middleware",
      name: "call",
      label: `middleware ${reference}`,
      isMiddleware: true,
    })),
  ];
}
