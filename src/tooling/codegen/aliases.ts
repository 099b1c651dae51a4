import type { Manifest } from "../../manifest/types.js";
import { canonicalize } from "../../schema/canonical.js";
import { definition, defName, refTo } from "../../schema/inspect.js";
import { type Schema, type SchemaObject, walk } from "../../schema/walk.js";
import { own } from "../../util/json.js";
import { claim, pascalCase, schemaTypeNames } from "./names.js";
import { docComment, printType } from "./print-type.js";
import type { PrintedTypes } from "./printed.js";

const withDefaults = new WeakMap<SchemaObject, boolean>();

/** Whether a schema has a default anywhere, including in what it refers to. */
export function hasDefaults(root: SchemaObject): boolean {
  const found = withDefaults.get(root) ?? leadsToDefault(root, root);
  withDefaults.set(root, found);
  return found;
}

function leadsToDefault(root: SchemaObject, start: Schema): boolean {
  const schemas = new Set([start]);
  let found = false;
  for (const schema of schemas) {
    walk(schema, (node) => {
      found ||= "default" in node;
      if (node.$ref) schemas.add(definition(root, node.$ref));
    });
  }
  return found;
}

/** Where a schema stands. `owner` goes into the names of its private aliases. */
interface Use {
  root: SchemaObject;
  owner: string;
  filled: boolean;
  /** Set for an inferred type, whose `$defs` may be an API's, with the names of shared schemas. */
  isValue?: boolean;
  /** Set in an included entry, whose schemas are not the project's own even if they have the same names. */
  isIncluded?: boolean;
}

/**
 * Declares a type alias for each schema that a reference leads to. A shared schema with defaults gets a second,
 * "filled" alias for handler inputs, in which the properties with defaults are required.
 */
export class Aliases {
  readonly lines: string[] = [];
  readonly #exported: Map<string, string>;
  readonly #taken = new Set<string>();
  /** The name of each private alias, by what it stands for. */
  readonly #private = new Map<unknown, string>();
  readonly #defaults = new Map<string, boolean>();
  readonly #pending: (() => Promise<void>)[] = [];

  constructor(
    private readonly shared: Manifest["schemas"],
    hasRows: boolean,
    private readonly printed: PrintedTypes,
  ) {
    this.#exported = schemaTypeNames(shared, hasRows);
  }

  print(schema: Schema, use: Use): Promise<string> {
    return printType(schema, { ...use, nameOf: (ref) => this.#nameOf(ref, use) }, this.printed);
  }

  async declareAll(): Promise<void> {
    const lookUp = { get: (name: string) => own(this.shared, name), names: () => [] };
    for (const [name, type] of this.#exported) {
      const { schema: root } = canonicalize({ $ref: name }, lookUp, () => {});
      await this.#declare(`export type ${type}`, refTo(name), { root, owner: name, filled: false });
    }
    // The loop also reaches the aliases that it adds.
    for (const declare of this.#pending) await declare();
  }

  async #declare(head: string, ref: string, use: Use): Promise<void> {
    const schema = definition(use.root, ref);
    const comment = docComment(typeof schema === "object" ? schema.description : undefined);
    this.lines.push(`${comment}${head} = ${await this.print(schema, use)};\n`);
  }

  #nameOf(ref: string, use: Use): string {
    const name = defName(ref);
    const exported = use.isValue || use.isIncluded ? undefined : this.#exported.get(name);
    if (exported && !(use.filled && this.#hasDefaults(use.root, ref))) return exported;
    const meaning = exported ? `${name} filled` : `${use.owner} ${name}`;
    const key = use.isValue ? definition(use.root, ref) : `${meaning} ${use.filled}`;
    const known = this.#private.get(key);
    if (known) return known;
    const claimed = claim(this.#taken, `_${pascalCase(meaning)}`);
    this.#private.set(key, claimed);
    this.#pending.push(() => this.#declare(`type ${claimed}`, ref, use));
    return claimed;
  }

  #hasDefaults(root: SchemaObject, ref: string): boolean {
    if (!this.#defaults.has(ref)) this.#defaults.set(ref, leadsToDefault(root, definition(root, ref)));
    return this.#defaults.get(ref) === true;
  }
}
