import type { ExtensionSyntax } from "../manifest/syntax.js";
import type { Manifest, Server } from "../manifest/types.js";
import type { Diagnostic } from "../util/diagnostic.js";
import type { Dict } from "../util/json.js";
import type { Requester, Router } from "./call.js";
import type { Catalog, ExposureOf } from "./catalog.js";
import type { Log } from "./log.js";
import type { Answer } from "./outcome.js";
import type { Redactor } from "./redact.js";
import type { Routers } from "./routes.js";
import type { MakeStage } from "./stage.js";
import type { Store } from "./store.js";

/** The places in `pipeline.ts` where an extension can add a stage. */
export type StagePlace = "admit" | "value" | "dispatch";
export type StagesAt = (place: StagePlace) => MakeStage[];

/** The part of the app that an extension may use. */
export interface ExtensionContext {
  /** The manifest of the current version. */
  readonly manifest: Manifest;
  /** The entries of the manifest that this process serves. */
  readonly catalog: Catalog;
  readonly store: Store;
  readonly log: Log;
  readonly redactor: Redactor;
  request(method: string, params: Dict, requester: Requester): Promise<Answer>;
}

export interface Hooks {
  /** Adds or replaces methods, for one version of the project. `routers` has those that exist so far. */
  routers?(routers: Routers, catalog: Catalog, server: Server): Dict<Router>;
  /** Changes how a client comes to know of an entry. */
  exposure?: ExposureOf;
  stages?: Partial<Record<StagePlace, MakeStage>>;
  /** Runs once the app can take requests, and again after each reload. */
  ready?(): unknown;
  /** Takes on no more background work, and waits for what is running. */
  stop?(): unknown;
  /** The app is about to close, whether or not the background work has ended. */
  close?(): unknown;
}

/** What an extension makes from a project's own files. */
export interface Built {
  diagnostics: Diagnostic[];
  /** The absolute paths of the files that it read or missed. With `--watch`, an edit to one reloads the project. */
  inputs: string[];
  /** What a bundle carries so that it need not build again, by path under the root. */
  outputs: Dict<string>;
  /** The files of toolsheet's dist/ that a bundle must carry too. */
  distFiles: string[];
  /** The packages of toolsheet's that it will load, which a bundle must carry as well. */
  packages: string[];
}

/** A feature that plugs in. Each is one folder under extensions/, and one line in its index. */
export interface Extension extends ExtensionSyntax {
  /** The protocol extension that it implements, as advertised under `capabilities.extensions`. */
  capability?: Dict<Dict<boolean>>;
  /** Whether to advertise the capability for this manifest. By default it always is. */
  isOffered?(manifest: Manifest): boolean;
  /** Set if the capability is offered in the old era too. An old-era client's other extensions are ignored. */
  isInBothEras?: boolean;
  /** Those of its methods that an old-era client can call too. */
  legacyMethods?: string[];
  /** Runs for `check`, `--watch` and `bundle`, but not at a plain start. */
  build?(manifest: Manifest): Promise<Built | undefined>;
  /** Runs once for each app, and lasts through its reloads. `flags` are those of `toolsheet serve`. */
  start(app: ExtensionContext, flags: Dict): Hooks;
}
