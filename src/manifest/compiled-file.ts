import type { SharedSchemas } from "../schema/canonical.js";
import type { SchemaObject } from "../schema/walk.js";
import type { Diagnostic, Place } from "../util/diagnostic.js";
import type { Dict, Path } from "../util/json.js";
import type { ParsedDocument } from "./parse.js";
import type { Syntax } from "./syntax.js";
import type { Dependency, Entry, Mask, Policy } from "./types.js";

/** Something that one file declares and any file can use, such as a schema or a key of `server`. */
export interface Declaration {
  section: string;
  name: string;
  value: unknown;
  place: Place;
}

/** The use of a key such as `skills`, with the policy that its entries get. */
export interface NamedFolder {
  key: string;
  path: string;
  place: Place;
  policy: Policy;
}

/** One item of `include`, with the policy that the including project puts on top. */
export interface Include {
  from: string;
  place: Place;
  only?: { name: string; place: Place }[];
  policy: Policy;
  masks: Mask[];
  asked: Entry["asked"];
}

/** Everything that one file adds to the manifest. This is what the cache stores. */
export interface CompiledFile {
  /** Changes when the file does. */
  stamp: string;
  declarations: Declaration[];
  entries: Entry[];
  dependencies: Dependency[];
  diagnostics: Diagnostic[];
  /** The declarations that the file looked up, and a digest of their values. If they change, it is compiled again. */
  uses: string[];
  usesDigest: string;
  /** The stamps of the other files that were read to compile it. */
  reads?: Dict<string>;
  folders?: NamedFolder[];
  includes?: Include[];
}

export const keyOf = (section: string, name: string) => `${section}.${name}`;

/** `path` is that of the text, or of a list or mapping that holds it. */
export const templateKey = (path: Path, text: string) => `${path.join("\n")}\0${text}`;

/** What a JMESPath expression can name. */
export interface SelectScope {
  /** The schema of `$input`, for an expression that has that variable. */
  input?: SchemaObject;
  /** The keys of the value, if it is that of some steps. */
  stepNames?: string[];
}

/** What the compiler can look up and report while it works on one YAML document. */
export interface CompileContext extends Syntax, ParsedDocument {
  lookUp(section: string, name: string): unknown;
  names(section: string): string[];
  schemas: SharedSchemas;
  /** The `templateKey` of each text with a reference that has been checked as a template. */
  templates: Set<string>;
  /** The `defaults` of each document in the file. */
  defaults: Dict[];
  read(file: string): string;
  checkSelect(at: Path, expression: string, scope?: SelectScope): void;
  dependOn(at: Path, path: string, exported?: string): void;
}
