// The interfaces through which bindings and extensions add to the manifest format. Their run-time parts are in app/.

import type { SchemaObject } from "../schema/walk.js";
import type { Diagnostic, Place, Report } from "../util/diagnostic.js";
import { type Dict, mapValues, type Path } from "../util/json.js";
import type { TypeContext, ValueType } from "./infer/context.js";
import type { Shape } from "./shape.js";
import type { Reference, Template } from "./template.js";
import type { SourceTraits, Traits } from "./traits.js";
import type { Entry, Kind, Limits, Manifest, ProjectPaths } from "./types.js";

/** Where a reference that may have no value is allowed: nowhere, only as a whole value, or anywhere in the text. */
export type Absence = "never" | "whole" | "anywhere";

/** What the manifest says about the value of a reference. */
export interface Facts {
  isAlwaysPresent: boolean;
  /** Its JSON types, if they are limited. */
  types?: string[];
  /** Every value that it can have, if an `enum` lists them. */
  choices?: unknown[];
}

/** The checks that a binding can run on its spec at load time. Paths are relative to the binding's own key. */
export interface Checker {
  report: Report;
  /** Parses text, and checks each reference in it. `file` is where the text lies, if that is not the manifest. */
  template(text: string, path: Path, absence: Absence, file?: string): Template;
  /** Runs `template` on each string in some data. */
  data(value: unknown, path: Path, absence: Absence): void;
  /** Checks a JMESPath expression. */
  expression(text: string, path: Path): void;
  /** Returns undefined for an invalid reference. */
  factsOf(reference: Reference): Facts | undefined;
  /**
   * Returns the spec of the source with this name, or reports at `key` that there is none of this kind. By default the
   * kind is this binding's, and the key is `source`.
   */
  source(name: string, kind?: string, key?: string): unknown;
  /** In a source, a checker that also allows `${user.…}`, and with `andRequest` `${request.headers.…}`. */
  withCaller(options?: { andRequest: boolean }): Checker;
  /** Reads the file that the key `at` names. An edit to that file compiles the entry again. */
  read(file: string, at: Path): string | undefined;
  /** Records a file or folder that must exist. For a module, `exported` names an export that it must have. */
  dependOn(path: string, exported?: string): void;
}

/** How a value is written in the manifest, and the checks that its shape cannot express. */
interface SpecSyntax<Spec> {
  shape: Shape;
  check(spec: Spec, checker: Checker): void;
}

export interface SourceSyntax<Spec> extends SpecSyntax<Spec> {
  /** It also runs on a malformed spec, which lacks whatever the format refused. */
  traits(spec: Spec): SourceTraits;
}

export interface BindingSyntax<Spec = unknown, SourceSpec = unknown> extends SpecSyntax<Spec> {
  key: string;
  /** The kinds of entry that can use this binding. The default is all of them. */
  kinds?: Kind[];
  /** Set if the binding has its own kind of entry under `sources`. */
  source?: SourceSyntax<SourceSpec>;
  /** It also runs on a malformed spec, which lacks whatever the format refused. */
  traits?(spec: Spec): Traits;
  /** The same spec with another name for its source, for `include`. A binding that uses a source must have it. */
  withSource?(spec: Spec, name: string): Spec;
  /** Keys that are written beside this binding's own. `sourceKey` names a source, and paths start at the entry. */
  beside?: { keys: Dict<Shape>; sourceKey?: string; check?(written: Dict, checker: Checker): void };
  /** The actions that it runs in order, as written. Each can refer to those before it. */
  stepsOf?(spec: Spec): Dict<Dict>;
  /** The tool that it calls, which is checked once all files have been read. */
  calleeOf?(spec: Spec): { tool: string; arguments?: Dict };
  /** Gives the spec with the content of the files that it names, for `check` and `bind` to use. */
  expand?(spec: Spec, checker: Checker, beside: Dict): Spec;
  /** Set if a resource's `uri` is only a prefix. Gives the template. The binding is then the entry's `list` too. */
  templateUnder?(prefix: string, report: Report): string;
  /** The type of its value, before masks and `select`. It also reports what does not fit. It imports its code lazily. */
  typeOf?(spec: Spec, context: TypeContext): Promise<ValueType | undefined>;
}

/** Why a mask cannot work on text. */
export const KEYLESS = {
  message: "this gives text, in which a mask can find no key",
  hint: "Give JSON, or move the entry away from the mask.",
};

/** What an extension can do while an entry is compiled. Paths are relative to the entry. */
export interface EntryChecker {
  report: Report;
  locate(path: Path): Place;
  /** Whether the format rejected anything at or below this path. */
  isMalformed(path: Path): boolean;
  /** Records a file that must exist. */
  dependOn(path: Path, file: string): void;
}

export interface ExtensionSyntax {
  /** The keys that it adds, by where they go. What an author writes there is kept as `settings`. */
  keys?: Partial<Record<Kind | "server" | "limits", Dict<Shape>>>;
  /** Checks an entry that has `settings`, and may add to its `listing` and `derived`. The outcome is cached. */
  compile?(entry: Entry, checker: EntryChecker): void;
  /** The checks that span files. They run at each load. */
  link?(entries: Entry[]): Diagnostic[];
  /** Checks an entry that has `settings` and no written `output` against the type of its value. Paths start at the entry. */
  checkType?(entry: Entry, type: ValueType, report: Report): void;
  folders?: Dict<FolderSyntax>;
  /** The key that lets an entry run after its request has ended, and so without the caller's token or headers. */
  backgroundKey?: string;
  /** For `diff`: the keys of an entry to compare, and whether a change to this value breaks clients. */
  isBreaking?: Dict<(value: unknown) => boolean>;
}

/** A top-level key that names a folder, from whose files an extension makes entries. */
interface FolderSyntax {
  shape: Shape;
  /** Runs at each load. The entries get the policy of `server`, and the `defaults` of the file that has the key. */
  load(folder: string, context: FolderContext): Promise<FolderEntries>;
}

export interface FolderContext extends ProjectPaths {
  /** Where the folder is named in the manifest. */
  place: Place;
  limits: Limits;
}

export interface FolderEntries {
  entries: Entry[];
  diagnostics: Diagnostic[];
}

export interface Syntax {
  bindings: readonly BindingSyntax[];
  extensions: readonly ExtensionSyntax[];
}

/** The bindings that a kind of entry can use. With no kind, those that a step, `complete` or `list` can use. */
export function bindingsFor({ bindings }: Syntax, kind?: Kind): BindingSyntax[] {
  return bindings.filter(({ kinds }) => !kinds || (kind && kinds.includes(kind)));
}

/** An action's traits, less those that are false or empty, since the cache holds them for every entry. */
export function traitsOf<Spec>({ traits }: BindingSyntax<Spec>, spec: Spec | undefined): Traits {
  const all: Dict = { ...(spec !== undefined && traits?.(spec)) };
  return mapValues(all, (value) => (value === false || (Array.isArray(value) && !value.length) ? undefined : value));
}

/** The kind and the traits of a source, from what is written under its name. One of no kind has no traits. */
export function describeSource({ bindings }: Syntax, written: Dict): { kind?: string; traits: SourceTraits } {
  const binding = bindings.find(({ key, source }) => source && key in written);
  return { kind: binding?.key, traits: binding?.source?.traits(written[binding.key] ?? {}) ?? {} };
}

export function extensionKeys({ extensions }: Syntax, place: Kind | "server" | "limits"): Dict<Shape> {
  return Object.assign({}, ...extensions.map(({ keys }) => keys?.[place]));
}

export function folderKeys({ extensions }: Syntax): Dict<FolderSyntax> {
  return Object.assign({}, ...extensions.map(({ folders }) => folders));
}

/** An argument that the server can add to a tool. `added-arguments.ts` lists them. */
export interface AddedArgument {
  /** The manifest key of the same name, on a tool or under `defaults` or `server`. `false` switches it off. */
  shape: Shape;
  /**
   * Gives the argument's schema, in portable form, and may change the tool's output to suit it. If the tool cannot
   * have it, gives `refusal` instead: an error where the tool sets the key itself, and nothing where it inherits it.
   */
  add(entry: Entry, setting: unknown, load: Load): Addition | Promise<Addition>;
}

/** `setting` is what the argument's stage gets in place of the one that was written. */
export type Addition = { schema: SchemaObject; setting?: unknown } | { refusal: Refusal };

/** One load of a manifest. */
export interface Load {
  manifest: Manifest;
  syntax: Syntax;
  /** If so, it has no types, and will not be served. */
  hasErrors: boolean;
}

export type Refusal = [reason: string, hint: string];
