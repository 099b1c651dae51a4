// Makes an included entry into one of the server's: its private names become distinct, and policy goes on top.

import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, diagnostic, type Report } from "../../util/diagnostic.js";
import { type Dict, own, unique } from "../../util/json.js";
import { checkMaskedOutput, masksFor } from "../masks.js";
import { pathFrom } from "../projects.js";
import type { Syntax } from "../syntax.js";
import type { ManifestTest } from "../tests.js";
import { type Action, actionsOf, type Entry, type Mask, type Project } from "../types.js";
import type { Layer, Taken, Use } from "./take.js";

const distinctOf = <T>(items: T[]) =>
  items.filter((item, index) => items.findIndex((other) => isDeepStrictEqual(item, other)) === index);

/** A name that its project lacks must not come to mean another project's. */
const renamed = (names: Dict<string>, name: string, { name: owner }: Project) => own(names, name) ?? `${owner}:${name}`;

function renameIn(action: Action, project: Project, { bindings }: Syntax): void {
  const { traits, callee, beside } = action;
  const binding = bindings.find(({ key }) => key === action.binding);
  if (callee) callee.tool = renamed(project.tools, callee.tool, project);
  if (traits.source !== undefined) {
    if (!binding?.withSource) throw new Error(`The binding "${action.binding}" cannot rename its source.`);
    traits.source = renamed(project.sources, traits.source, project);
    action.spec = binding.withSource(action.spec, traits.source);
  }
  const key = binding?.beside?.sourceKey;
  if (key && typeof beside?.[key] === "string") beside[key] = renamed(project.sources, beside[key], project);
}

function renameInTest(test: ManifestTest, project: Project): void {
  const rename = (name: string) => own(project.sources, name) ?? name;
  test.replies &&= Object.fromEntries(Object.entries(test.replies).map(([name, reply]) => [rename(name), reply]));
  if (typeof test.sent?.source === "string") test.sent.source = rename(test.sent.source);
}

function addMasks(entry: Entry, inherited: Mask[], report: Report): void {
  const steps = Object.values(entry.action.steps ?? {});
  // As in its own project, the names of a folder's files are never masked.
  for (const action of actionsOf(entry).filter((each) => each !== entry.list || each.traits.folder === undefined)) {
    const { masks, mayBeText } = masksFor(action.traits, { inherited }, steps.includes(action), report);
    if (!masks) continue;
    if (!action.masks) action.mayBeText = mayBeText;
    action.masks = distinctOf([...masks, ...(action.masks ?? [])]);
  }
  if (entry.output && entry.action.masks) checkMaskedOutput(entry.output, inherited, report);
}

/** Lists add up, and for any other key the nearest value wins, as within one project. */
function addPolicy(entry: Entry, { use, layers }: Taken, projectOf: (use: Use) => Project | undefined): void {
  const parts = [...layers.map(({ include, by }) => ({ policy: include.policy, by })), { policy: entry, by: use }];
  const policies = parts.map(({ policy }) => policy);
  const sum = (key: "tags" | "scopes") =>
    policies.some((policy) => policy[key]) ? unique(policies.flatMap((policy) => policy[key] ?? [])) : undefined;
  const middleware = new Map(
    parts.flatMap(({ policy, by }) =>
      (policy.middleware ?? []).map((reference) => [pathFrom(by.origin, reference), projectOf(by)] as const),
    ),
  );
  const limits = policies.flatMap((policy) => policy.limits ?? []);
  const { silence } = use.origin.manifest.server;
  Object.assign(entry, {
    tags: sum("tags"),
    scopes: sum("scopes"),
    middleware: middleware.size > 0 ? [...middleware.keys()] : undefined,
    middlewareProjects: [...middleware.values()],
    rateLimit: policies.findLast((policy) => policy.rateLimit)?.rateLimit,
    timeout: policies.findLast((policy) => policy.timeout)?.timeout,
    limits: limits.length > 0 ? Object.assign({}, ...limits) : undefined,
    asked:
      entry.kind === "tool" ? Object.assign({}, ...layers.map(({ include }) => include.asked), entry.asked) : undefined,
    maskErrors: parts.some(({ by }) => by.origin.manifest.server.maskErrors) || undefined,
    silence: silence ? unique([...silence, ...(entry.silence ?? [])]) : entry.silence,
  } satisfies Partial<Entry>);
}

export interface Adoption {
  syntax: Syntax;
  /** Gives nothing for the project that is served. */
  projectOf(use: Use): Project | undefined;
  /** Set if the project that is served does not take the entry. */
  alias?: string;
  /** Gets the faults that the policy on top causes. */
  found: Diagnostic[];
}

export function adopt(taken: Taken, { syntax, projectOf, alias, found }: Adoption): Entry {
  const project = projectOf(taken.use);
  if (!project) return taken.entry;
  const entry = structuredClone(taken.entry);
  for (const action of actionsOf(entry)) renameIn(action, project, syntax);
  for (const test of Object.values(entry.tests ?? {})) renameInTest(test, project);
  addPolicy(entry, taken, projectOf);

  const masking: Layer[] = taken.layers.filter(({ include }) => include.masks.length > 0);
  const report: Report = (_, { code, message }) => {
    const hint = `Leave "${entry.name}" out with \`only\`, or move the mask from \`server\` to the entries that need it.`;
    const finding = { code, message: `the including project's mask cannot apply to "${entry.name}": ${message}`, hint };
    found.push(diagnostic(masking[0]?.include.place ?? entry.place, finding, entry.place));
  };
  const masks = masking.flatMap(({ include }) => include.masks);
  if (masks.length > 0 && !entry.isFromFolder) addMasks(entry, masks, report);
  return Object.assign(entry, { project }, alias && { alias, internal: true, tests: undefined });
}
