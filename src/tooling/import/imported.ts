import { Document, isScalar, visit } from "yaml";
import type { Dict } from "../../util/json.js";

/** The result of an import. The caller writes the files. */
export interface Imported {
  files: Dict<string>;
  tools: number;
  /** Notes on what was changed so that `check` passes. */
  changed: string[];
  /** Notes on what was left out because a manifest cannot express it. */
  skipped: string[];
  /** The variable that holds the source's URL. */
  variable?: string;
  /** What the author must still do. */
  advice?: string;
}

/** Hands out unique names. Case is ignored, because some file systems ignore it. */
export class Names {
  readonly #taken: Set<string>;
  /** Names by the key of what they stand for. An update sets some beforehand, so that each thing keeps its name. */
  readonly given = new Map<string, string>();

  constructor(
    taken: Iterable<string> = [],
    private readonly separator = "_",
  ) {
    this.#taken = new Set([...taken].map((name) => name.toLowerCase()));
  }

  keysOf(name: string): string[] {
    const keys: string[] = [];
    this.given.forEach((other, key) => void (other === name && keys.push(key)));
    return keys;
  }

  claim(wanted: string, key?: string): string {
    const known = key === undefined ? undefined : this.given.get(key);
    if (known) return known;
    let name = wanted;
    for (let count = 2; this.#taken.has(name.toLowerCase()); count++) name = `${wanted}${this.separator}${count}`;
    this.#taken.add(name.toLowerCase());
    if (key !== undefined) this.given.set(key, name);
    return name;
  }
}

export function fileStem(name: string): string {
  return (
    name
      .replace(/([a-z0-9])([A-Z])/g, "$1-$2")
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 80) || "tools"
  );
}

const FITS_A_LINE = 70;

/** Writes YAML as a person would: short lists and small schemas go on one line, and a blank line separates entries. */
export function toYaml(data: Dict): string {
  const document = new Document(data, { aliasDuplicateObjects: false, merge: true });
  const isShort = (node: { toJSON(): unknown }) => {
    const text = JSON.stringify(node.toJSON());
    return text.length < FITS_A_LINE && !/\\n|\$\{/.test(text);
  };
  visit(document, {
    Seq(_key, node) {
      node.flow = node.items.every(isScalar) && isShort(node);
    },
    Map(_key, node, path) {
      node.flow = path.length > 6 && node.items.every(({ value }) => isScalar(value)) && isShort(node);
      for (const { key } of path.length <= 3 ? node.items.slice(1) : []) {
        if (isScalar(key) && (path.length === 1 || node.items.every(({ value }) => !isScalar(value))))
          key.spaceBefore = true;
      }
    },
    Scalar(key, node) {
      if (key === "key" && node.value === "<<") node.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 120 });
}
