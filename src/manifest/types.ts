import type { Schema, SchemaObject } from "../schema/walk.js";
import type { Diagnostic, Place } from "../util/diagnostic.js";
import { type Dict, mapValues, pick, valueAt } from "../util/json.js";
import { JSON_LIMITS } from "../util/json-size.js";
import { type Rate, toBytes } from "../util/units.js";
import type { ManifestTest } from "./tests.js";
import type { SourceTraits, Traits } from "./traits.js";

export const KINDS = ["tool", "resource", "prompt"] as const;
export type Kind = (typeof KINDS)[number];

/**
 * One use of a binding: `binding` is its key, and `spec` is what was written under it. Only that binding looks inside
 * the spec, and other code reads `traits`.
 */
export interface Action {
  binding: string;
  spec: unknown;
  traits: Traits;
  select?: string;
  /** The binding's keys that are written beside its own, as `transaction` is beside `steps`. */
  beside?: Dict;
  /** The actions that it runs, by name and in order. */
  steps?: Dict<Action>;
  /** The tool that it calls, with the names of the arguments if they are written out. */
  callee?: {
    tool: string;
    /** The names of the arguments that are written out, or else the schema of the input that is passed on. */
    arguments: string[] | SchemaObject;
    place: Place;
  };
  /** Set on a step that is known to change nothing. */
  isReadOnly?: boolean;
  /** A step's own. An entry's is on the entry. */
  confirm?: Confirm;
  masks?: Mask[];
  /** Set if the masks may pass a value that is not JSON, since it is the author's own or has been through them. */
  mayBeText?: boolean;
}

/** Asks the person, for every caller who lacks one of the scopes in `unless`. */
export interface Confirm {
  ask: string;
  unless?: string[];
}

/** Hides the values of `fields` from every caller who lacks one of the scopes in `unless`. */
export interface Mask {
  fields: string[];
  unless?: string[];
}

/** What stands in place of a masked value. */
export const MASKED = "[masked]";
/** A `select` may have changed the placeholder's case. */
export const holdsMasked = (text: string) => text.toLowerCase().includes(MASKED);

/** The fields that these masks hide, in lower case, since a key matches in any case. */
export const maskedFields = (masks: Mask[] = []) =>
  new Set(masks.flatMap(({ fields }) => fields.map((field) => field.toLowerCase())));

/** A repeated column gets a number, as in `email_2`. Within a view SQLite writes `email:1`, which can be repeated too. */
export function namesOf(key: string): string[] {
  const unnumbered = key.replace(/_\d+$/, "");
  return [key, unnumbered, unnumbered.replace(/:\d+$/, "")];
}

export const isMaskedKey = (key: string, fields: Set<string>) =>
  namesOf(key.toLowerCase()).some((name) => fields.has(name));

export interface Limits {
  /** Characters of text in a tool's result. */
  result: number;
  /** Bytes of one outgoing result. */
  response: number;
  /** Bytes of one incoming message. */
  message: number;
  /** Nesting of one incoming message. */
  depth: number;
  /** Items and members in one incoming message. */
  values: number;
  /** HTTP sessions at once. Only protocol revisions before 2026-07-28 have sessions. */
  sessions: number;
  /** Calls running at once. */
  concurrent: number;
}

export const DEFAULT_LIMITS: Limits = {
  result: 50_000,
  response: 8 * 2 ** 20,
  message: 32 * 2 ** 20,
  ...JSON_LIMITS,
  sessions: 1000,
  concurrent: 1024,
};

export function readLimits(written: Dict<string | number> = {}): Partial<Limits> {
  return mapValues(written, (value, key) => (key.startsWith("x-") ? undefined : toBytes(value)));
}

/** How long a client may keep a result, and whether a shared cache may. They are sent from revision 2026-07-28 on. */
export interface CacheHints {
  ttlMs?: number;
  cacheScope?: "public" | "private";
}

export function readCacheHints(written: object): CacheHints | undefined {
  const hints = pick(written, ["ttlMs", "cacheScope"]);
  return Object.keys(hints).length > 0 ? hints : undefined;
}

/** An argument that HTTP clients repeat in `Mcp-Param-<name>`. */
export interface MirroredHeader {
  name: string;
  path: string[];
}

/** The value of a key that adds an argument to a tool. It has a place unless it is inherited. */
export interface AskedArgument {
  setting: unknown;
  place?: Place;
}

/** A tool, resource or prompt. */
export interface Entry {
  kind: Kind;
  name: string;
  place: Place;
  /** Exactly what clients see in a list. */
  listing: Dict;
  /** The input schema. Both it and `output` are in canonical form. */
  input: SchemaObject;
  output?: SchemaObject;
  /** The keys that ask for an added argument, by its name. */
  asked?: Dict<AskedArgument>;
  /** The arguments that the server has added. They are in the listing, and not in `input`. */
  added?: Dict<{ setting: unknown; schema: SchemaObject }>;
  /** Set by `output: infer`. The load then fills in `output`. */
  inferredOutput?: boolean;
  /** What clients are told in place of `output`, if an added argument can change what they get. */
  outputForClients?: SchemaObject;
  /** Set if `portable: false` applies to its output. */
  isVerbatim?: boolean;
  /** Whether the output is not an object, and so is sent as `{ result }`. */
  wrapsOutput?: boolean;
  /** Set if a person is shown more of its value than a model gets, so that more than `limits.result` is worth reading. */
  isShownWhole?: boolean;
  /** A resource's URI or URI template. */
  uri?: string;
  action: Action;
  complete?: Dict<Action>;
  /** The binding that lists the resources of a template. */
  list?: Action;
  confirm?: Confirm;
  cache?: CacheHints;
  headers?: MirroredHeader[];
  tests?: Dict<ManifestTest>;
  tags?: string[];
  scopes?: string[];
  /** The form in which clients get its rows. */
  as?: "csv";
  /** Set if it was made from a file in a folder, so that no YAML declares it. */
  isFromFolder?: boolean;
  /** Hidden from clients. */
  internal?: boolean;
  /** The modules that run around its bindings, outermost first. */
  middleware?: string[];
  /** Set if it is included: the project that declares it, and that of each of its middleware. */
  project?: Project;
  middlewareProjects?: (Project | undefined)[];
  /** For a tool that only included tools can call: a name for `toolsByName` that no other tool has. */
  alias?: string;
  /** Set if it is included, and a project on the way to it has `server.maskErrors`. */
  maskErrors?: boolean;
  /** The paths of the caller's claims that its templates refer to. */
  claims?: string[][];
  rateLimit?: Rate;
  /** The keys that belong to extensions, as written. */
  settings?: Dict;
  /** What extensions have worked out at load, each under a key of its own. */
  derived?: Dict;
  /** The rules of `check --clients` that are not reported for this entry. */
  silence?: string[];
  /** In milliseconds. */
  timeout?: number;
  limits?: Partial<Limits>;
}

export type Policy = Pick<Entry, "tags" | "scopes" | "middleware" | "rateLimit" | "timeout" | "limits">;

export interface Variable {
  secret?: boolean;
  optional?: boolean;
  default?: string;
  description?: string;
}

export interface Server {
  /** The protocol's `serverInfo`. */
  info: { name: string; version: string } & Dict;
  instructions?: string;
  maskErrors: boolean;
  silence?: string[];
  timeout: number;
  /** The milliseconds that running calls, and then close hooks, are given when the server stops. */
  grace: number;
  answerTimeout: number;
  sessionTimeout: number;
  /** Counts each caller's calls of all entries together. */
  rateLimit?: Rate;
  /** The whole section as written, for extensions to read their keys from. */
  settings: Dict;
  /** The cache hints of list results. */
  cache?: CacheHints;
  limits: Limits;
}

export interface ApiKey {
  key: string;
  scopes?: string[];
  claims?: Dict;
}

export interface Introspection {
  clientId: string;
  clientSecret: string;
  url?: string;
  cache?: string;
  always?: boolean;
}

/** The `auth` section. Its strings are templates that can refer to the environment. */
export interface Auth {
  issuer?: string;
  tokenIssuer?: string;
  audience?: string | string[];
  clientIds?: string[];
  scopePrefix?: string;
  scopesFrom?: string | string[];
  roles?: Dict<string[]>;
  scopesSupported?: string[];
  introspection?: Introspection;
  keys?: Dict<ApiKey>;
}

/** A file or folder that the manifest names. `exported` is set for a module. */
export interface Dependency extends Place {
  path: string;
  exported?: string;
  /** The name of the included project that it belongs to. */
  includedFrom?: string;
}

/** Where a project is. Both paths are absolute, and that of the root has no links. */
export interface ProjectPaths {
  root: string;
  /** The env file that was chosen in place of the root's `.env`. */
  dotenv?: string;
}

/**
 * A loaded manifest. It is plain data, and loading it needs no secret, no connection and none of the project's code.
 */
export interface Manifest extends ProjectPaths {
  server: Server;
  setup?: string;
  auth?: Auth;
  env: Dict<Variable>;
  schemas: Dict<Schema>;
  /** Each source has one key, which names its kind and holds its spec. */
  sources: Dict<Dict>;
  sourcePlaces: Dict<Place>;
  sourceTraits: Dict<SourceTraits>;
  entries: Entry[];
  dependencies: Dependency[];
  /** The other files whose content is part of the manifest, such as a query or a template. */
  reads: string[];
  /** The folders from whose files entries were made. */
  folders: string[];
  /** These are set only by an `include`. Each included project comes after those that it includes. */
  own?: Project;
  included?: Project[];
  /** The included sources that are there for entries that were left out. Only code could reach them. */
  spareSources?: string[];
}

/** One of the projects that `include` has joined into a manifest. */
export interface Project {
  /** That of its package or its folder. */
  name: string;
  /** Leads to its root from that of the project that is served. */
  path: string;
  /** What the server uses of it, with its own names and paths. */
  manifest: Manifest;
  /** For each name that it knows, the name in the joined manifest. */
  sources: Dict<string>;
  tools: Dict<string>;
  /** The root of each project that it includes, by `from`. */
  includes: Dict<string>;
}

export interface Loaded {
  manifest: Manifest;
  diagnostics: Diagnostic[];
}

export const isModule = ({ exported }: Dependency) => exported !== undefined;

export const isTemplate = (entry: Entry) => "uriTemplate" in entry.listing;

export const isReadOnly = (entry: Entry) => valueAt(entry.listing, ["annotations", "readOnlyHint"]) === true;

/** A resource or a prompt is read, so only a tool is taken to write. */
export const mayWrite = (entry: Entry) => entry.kind === "tool" && !isReadOnly(entry);

export const hasHints = (annotations: unknown) => Object.keys(annotations ?? {}).some((key) => key.endsWith("Hint"));

export const toolsByName = (entries: Entry[]) =>
  new Map(entries.filter(({ kind }) => kind === "tool").map((entry) => [entry.alias ?? entry.name, entry]));

/** All of an entry's actions, its steps included. */
export function actionsOf({ action, complete = {}, list }: Entry): Action[] {
  return [action, ...Object.values(action.steps ?? {}), ...Object.values(complete), ...(list ? [list] : [])];
}

export const hasDecimals = (entry: Entry) => actionsOf(entry).some(({ traits }) => traits.hasDecimals);

/** Splits `handlers/x.ts#name`. */
export function parseModule(reference: string): { path: string; exported: string } {
  const [path = "", exported = "default"] = reference.replaceAll("\\", "/").split("#");
  return { path: path.replace(/^\.\//, ""), exported };
}

/** Whether the server cannot start without this variable. */
export const mustBeSet = (variable: Variable) => !variable.optional && variable.default === undefined;

export type Callee = NonNullable<Action["callee"]>;

/** Whether loading an entry may work out the type of its value. */
export const needsTypes = (entry: Entry) =>
  Boolean(entry.inferredOutput || (entry.asked?.fields?.setting && !mayWrite(entry)));
