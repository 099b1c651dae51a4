// Adds to a manifest file's text as it stands, because printing the parsed file again would change its layout.

import { isCollection, isNode, isPair, type Pair, parseAllDocuments, type YAMLMap } from "yaml";
import { type Dict, type Path, valueAt } from "../../util/json.js";
import { YAML_OPTIONS } from "../../util/yaml.js";
import { flowLines, testYaml } from "./test-yaml.js";

/** Puts `text` in place of what is between two offsets. `lines` is set if it is whole lines. */
export interface Splice {
  start: number;
  end: number;
  text: string;
  lines?: boolean;
}

/** Reads as the loader does, and keeps every offset. */
export function parse(source: string) {
  const text = source.replace(/\r(?!\n)/g, "\n");
  const documents = parseAllDocuments(text, YAML_OPTIONS);
  if (documents.some(({ errors }) => errors.length > 0)) return undefined;
  return { documents, data: documents.map((document): unknown => document.toJS({ maxAliasCount: -1 })) };
}

export const rangeOf = (node: unknown) => (isNode(node) && node.range) || ([0, 0, 0] as const);

/** Where the last value in a node ends. A block's own range would take in the comments that follow it. */
export function endOf(node: unknown): number {
  if (isPair(node)) return endOf(node.value ?? node.key);
  return isCollection(node) && !node.flow ? endOf(node.items.at(-1)) : rangeOf(node)[1];
}

const lineStart = (source: string, offset: number) =>
  Math.max(source.lastIndexOf("\n", offset - 1), source.lastIndexOf("\r", offset - 1)) + 1;

const eolOf = (source: string) => /\r\n?|\n/.exec(source)?.[0] ?? "\n";

export function indentOf(source: string, pair: Pair | undefined): number {
  const [offset] = rangeOf(pair?.key);
  return source.slice(lineStart(source, offset), offset + 1).search(/[^ ]/);
}

export function linesAfter(source: string, offset: number, data: Dict, column: number, indent: number): Splice {
  const eol = eolOf(source);
  // The lines go after the rest of this one, and after the comments that are indented to belong with it.
  const rest = new RegExp(`[^\\r\\n]*(\\r\\n?|\\n|$)( {${column + 1},}#[^\\r\\n]*(\\r\\n?|\\n|$))*`, "y");
  rest.lastIndex = offset - 1;
  const start = offset - 1 + (rest.exec(source)?.[0].length ?? 0);
  const lines = testYaml(data, { indent }).split("\n");
  const text = lines.map((line) => " ".repeat(column) + line).join(eol);
  return { start, end: start, text: /[\r\n]/.test(source.charAt(start - 1)) ? text + eol : eol + text, lines: true };
}

export function append(source: string, map: YAMLMap, data: Dict, indent: number): Splice {
  const last = map.items.at(-1);
  if (!map.flow) return linesAfter(source, endOf(last), data, indentOf(source, map.items[0]), indent);
  const [opening] = rangeOf(map);
  const margin = " ".repeat(source.slice(lineStart(source, opening), opening + 1).search(/[^ ]/));
  const lines = flowLines(data);
  // Without its own braces, each line is already one step further in than the line that opens the mapping.
  const members =
    lines.length === 1
      ? lines.join("").slice(1, -1).trim()
      : lines
          .slice(1, -1)
          .map((line) => eolOf(source) + margin + line)
          .join("");
  const space = lines.length === 1 ? " " : "";
  const start = last ? endOf(last) : rangeOf(map)[0] + 1;
  return { start, end: start, text: last ? `,${space}${members}` : `${space}${members} ` };
}

/** The edited text, unless it means anything but the file's `data` with these members added at `path`. */
export function applied(source: string, splice: Splice, data: unknown, path: Path, members: Dict): string | undefined {
  const edited = source.slice(0, splice.start) + splice.text + source.slice(splice.end);
  // Aliases share objects. The round trip copies them apart, so that only this place is expected to change.
  const expected: unknown = JSON.parse(JSON.stringify(data));
  Object.assign(valueAt(expected, path) as Dict, members);
  return JSON.stringify(parse(edited)?.data) === JSON.stringify(expected) ? edited : undefined;
}
