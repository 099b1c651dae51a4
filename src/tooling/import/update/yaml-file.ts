// Edits a manifest file, and keeps its comments, its layout and the spelling of its values.

import {
  type Document,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  parseAllDocuments,
  parseDocument,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { UserError } from "../../../util/errors.js";
import { canonicalJson, type Dict, isObject, omit, own, valueAt } from "../../../util/json.js";
import { pairIn, YAML_OPTIONS } from "../../../util/yaml.js";
import { toYaml } from "../imported.js";
import { commentsOn, lowerComment, nodesIn, refill, setAside } from "./comments.js";
import { commentsIn, inLayoutOf } from "./layout.js";
import type { Edit } from "./merge.js";

// With this schema every scalar is text, so that `007` or a long integer is written back as it was.
const EDITING = { schema: "failsafe", uniqueKeys: false, logLevel: "error" } as const;

const dataOf = (documents: Document[]): Dict[] => documents.map((each) => each.toJS({ maxAliasCount: -1 }) ?? {});

/** The data of each document in a file. */
export const dataIn = (text: string) => dataOf(parseAllDocuments(text, YAML_OPTIONS));

function holds(text: string, data: unknown[]): boolean {
  const documents = parseAllDocuments(text, YAML_OPTIONS);
  return (
    documents.every(({ errors }) => errors.length === 0) && canonicalJson(dataOf(documents)) === canonicalJson(data)
  );
}

export function withEdit(data: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const members = isObject(data) ? data : {};
  const inner = withEdit(own(members, key), rest, value);
  return inner === undefined ? omit(members, [key]) : { ...members, [key]: inner };
}

/** The pair at `depth` of an edit's path, laid out as an import would write it there. */
function pairFor({ path, value }: Edit, depth: number): Pair {
  let pair = { value: parseDocument(toYaml(withEdit({}, path, value) as Dict), EDITING).contents } as Pair;
  for (const _ of path.slice(0, depth + 1)) pair = (pair.value as YAMLMap).items[0] as Pair;
  return pair;
}

export class YamlFile {
  readonly #text: string;
  readonly #documents: Document[];
  readonly #expected: unknown[];
  isChanged = false;
  /** The edits that removed something with a comment. */
  readonly commented = new Set<Edit>();

  constructor(
    private readonly name: string,
    private readonly source: string,
  ) {
    this.#text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
    this.#documents = [...parseAllDocuments(this.#text, EDITING)];
    if (this.#documents.length === 0) this.#documents.push(parseDocument(this.#text, EDITING));
    this.#expected = dataIn(this.#text);
  }

  /** The value at a path, after the edits so far. */
  valueAt(index: number, path: string[]): unknown {
    return valueAt(this.#expected[index], path);
  }

  hasComments(index: number, [section = "", name = ""]: string[]): boolean {
    const map = pairIn(this.#documents[index]?.contents, section)?.value;
    const pair = pairIn(map, name);
    // The comment above the first key belongs to the mapping.
    const isUnderComment = isMap(map) && map.items[0] === pair && Boolean(map.commentBefore);
    return isUnderComment || commentsOn(nodesIn(pair?.key, pair?.value)).length > 0;
  }

  /** Returns false, and changes nothing, if an anchor or an alias shares the value with another place. */
  apply(index: number, edit: Edit): boolean {
    const { path, value } = edit;
    const document = this.#documents[index] as Document;
    if (!isCollection(document.contents)) document.contents = document.createNode({});
    let [map, depth]: [unknown, number] = [document.contents, 0];
    for (; depth < path.length - 1; depth++) {
      const inner = pairIn(map, path[depth] as string)?.value;
      if (!inner || isScalar(inner)) break;
      if (!isMap(inner) || inner.anchor) return false;
      map = inner;
    }
    if (!isMap(map)) return false;
    const old = pairIn(map, path[depth] as string);
    const isInherited = !old && valueAt(this.#expected[index], path.slice(0, depth + 1)) !== undefined;
    const dropped = nodesIn(value === undefined ? old?.key : undefined, old?.value);
    if (isInherited || dropped.some(({ anchor }) => anchor) || (value === undefined && pairIn(map, "<<"))) return false;

    const comments = commentsOn(dropped);
    const before = this.valueAt(index, path);
    if (value === undefined) {
      const [first, second] = map.items;
      if (old && old === first) lowerComment(map, old.key);
      if (old === first && isScalar(second?.key)) second.key.spaceBefore = false;
      map.items = map.items.filter((pair) => pair !== old);
      if (setAside(map, path[depth] as string, dropped)) this.commented.add(edit);
    } else if (
      isSeq(old?.value) &&
      Array.isArray(before) &&
      Array.isArray(value) &&
      (comments.length > 0 || (!old.value.flow && value.length > 0))
    ) {
      if (refill(old.value, before, pairFor(edit, depth).value as YAMLSeq, value)) this.commented.add(edit);
    } else {
      const pair = pairFor(edit, depth);
      const [key, node] = [(old ?? pair).key as Node, pair.value as Node];
      if (isScalar(old?.value) && isScalar(node) && !old.value.commentBefore) node.comment = old.value.comment;
      else if (comments.length > 0) key.commentBefore = [key.commentBefore ?? [], comments].flat().join("\n");
      if (!old && depth < 2 && map.items.length > 0) key.spaceBefore = true;
      if (map.items.length === 0 || (isCollection(node) && !node.flow)) map.flow = false;
      if (old) old.value = node;
      else map.items.push(pair);
    }
    this.#expected[index] = withEdit(this.#expected[index], path, value);
    this.isChanged = true;
    return true;
  }

  /** The new text, which is read back to check that it holds the old data with the edits and nothing else. */
  toString(): string {
    const indent = /^\w+:\s*\n(?:\s*#.*\n)*( +)\w/m.exec(this.source)?.[1]?.length ?? 2;
    const write = (documents: Document[]) =>
      documents.map((document) => document.toString({ lineWidth: 120, indent })).join("");
    const edited = write(this.#documents);
    // Nothing may be lost for the sake of layout, so the library's own is the second choice.
    const text = [inLayoutOf(this.#text, write(parseAllDocuments(this.#text, EDITING)), edited), edited].find(
      (each) => commentsIn(each) === commentsIn(edited) && holds(each, this.#expected),
    );
    if (text === undefined)
      throw new UserError(
        `Nothing was written, because ${this.name} cannot be rewritten without changing other values.`,
      );
    const mark = this.source.startsWith("\uFEFF") ? "\uFEFF" : "";
    return mark + (this.source.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
  }
}

/** The section and the name of the declaration that a line belongs to. */
export function declarationAt(text: string, line: number): string | undefined {
  const end = text.split("\n", line).join("\n").length;
  const lastBefore = (map: unknown) =>
    isMap(map) ? map.items.findLast(({ key }) => isScalar(key) && (key.range?.[0] ?? end) < end) : undefined;
  const section = [...parseAllDocuments(text, EDITING)].flatMap(({ contents }) => lastBefore(contents) ?? []).at(-1);
  const declared = lastBefore(section?.value);
  return declared && `${section?.key}.${declared.key}`;
}
