import { statSync } from "node:fs";
import { join } from "node:path";
import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, parseAllDocuments } from "yaml";
import { type Diagnostic, diagnostic, type Finding, type Place, type Report } from "../util/diagnostic.js";
import { messageOf } from "../util/errors.js";
import type { Path } from "../util/json.js";
import { formatBytes } from "../util/units.js";
import { YAML_OPTIONS } from "../util/yaml.js";
import { type Conformed, conform } from "./conform.js";
import type { Format } from "./format.js";
import { readStamped } from "./stamp.js";
import { lintYaml, offsetOf, type ReportAt, syntaxFinding } from "./yaml-lint.js";

export const MAX_FILE_BYTES = 8 * 2 ** 20;

/** One YAML document of a manifest file, checked against the format, with a way to locate its values in the source. */
export interface ParsedDocument extends Conformed {
  locate(path: Path, atKey?: boolean): Place;
  report: Report;
}

export interface ParsedFile {
  stamp: string;
  documents: ParsedDocument[];
  diagnostics: Diagnostic[];
}

/** `shownAs` is the file's name in places. */
export function parseFile(root: string, file: string, format: Format, shownAs = file): ParsedFile {
  const fail = (finding: Finding) => ({
    stamp: "",
    documents: [],
    diagnostics: [diagnostic({ file: shownAs, line: 1, column: 1 }, finding)],
  });
  try {
    if (statSync(join(root, file)).size > MAX_FILE_BYTES) {
      const message = `the file is over ${formatBytes(MAX_FILE_BYTES)}`;
      return fail({ code: "too-large", message, hint: "Split it: a manifest is the union of its files." });
    }
    const { text, stamp } = readStamped(join(root, file));
    return { stamp, ...parseSource(text.replace(/\r(?!\n)/g, "\n"), shownAs, format) };
  } catch (error) {
    return fail({ code: "unreadable", message: messageOf(error), hint: "A manifest is a readable UTF-8 file." });
  }
}

function parseSource(source: string, file: string, format: Format): Omit<ParsedFile, "stamp"> {
  const lineCounter = new LineCounter();
  const diagnostics: Diagnostic[] = [];
  const garbledLines = new Set<number>();
  const placeOf = (offset: number): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line: Math.max(line, 1), column: Math.max(col, 1) };
  };
  const documents: ParsedDocument[] = [];

  for (const document of parseAllDocuments(source, { ...YAML_OPTIONS, lineCounter })) {
    // After a syntax error the parser only guesses at the structure, so errors beyond it would mislead.
    let lastReliableLine = Infinity;
    const reportAt: ReportAt = (offset, finding, related) => {
      const place = placeOf(offset);
      if (garbledLines.has(place.line) || place.line > lastReliableLine) return;
      diagnostics.push(diagnostic(place, finding, related === undefined ? undefined : placeOf(related)));
    };
    for (const error of [
      ...document.errors,
      ...document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED"),
    ]) {
      const { line } = placeOf(error.pos[0]);
      const start = lineCounter.lineStarts[line - 1] ?? 0;
      const finding = syntaxFinding(
        error,
        source.slice(start, Math.min(lineCounter.lineStarts[line] ?? source.length, start + 500)),
      );
      reportAt(error.pos[0], finding);
      garbledLines.add(line);
      if (finding.code !== "needs-quotes" || error.code === "BLOCK_AS_IMPLICIT_KEY")
        lastReliableLine = Math.min(line, lastReliableLine);
    }
    if (!lintYaml(document, source, reportAt)) continue;

    const find = nodeFinder(document);
    const offsetAt = (path: Path, atKey?: boolean) => {
      const { key, value, exact } = find(path);
      return offsetOf(atKey || !exact || !isScalar(value) || !value.source ? (key ?? value) : value) ?? 0;
    };
    const offsetInBlock = (path: Path, part?: string) => {
      if (part === undefined) return undefined;
      const node = find(path).value;
      if (!isScalar(node) || !node.type?.startsWith("BLOCK") || !node.range) return undefined;
      const index = source.slice(node.range[0], node.range[1]).indexOf(part);
      return index < 0 ? undefined : node.range[0] + index;
    };
    const report: Report = (path, finding) => {
      const followsFromSyntax = lastReliableLine < Infinity && !["unknown-key", "bad-name"].includes(finding.code);
      if (!followsFromSyntax) reportAt(offsetInBlock(path, finding.atText) ?? offsetAt(path, finding.atKey), finding);
    };
    const spelling = (path: Path) => {
      const { value, exact } = find(path);
      return exact && isScalar(value) ? value.source : undefined;
    };
    try {
      documents.push({
        ...conform(format, document.toJS({ maxAliasCount: -1 }) ?? {}, spelling, report),
        report,
        locate: (path, atKey) => placeOf(offsetAt(path, atKey)),
      });
    } catch (error) {
      const hint = "`<<` merges a mapping, or a list of mappings.";
      reportAt(offsetOf(document.contents) ?? 0, { code: "yaml-syntax", message: messageOf(error), hint });
    }
  }
  return { documents, diagnostics };
}

interface Found {
  key?: unknown;
  value: unknown;
  /** False if the path does not exist, in which case this is its nearest ancestor. */
  exact: boolean;
}

/** Returns a function that follows a path through the syntax tree, including through aliases and merges. */
function nodeFinder(document: Document): (path: Path) => Found {
  const resolve = (node: unknown) => (isAlias(node) ? node.resolve(document) : node);
  const indexes = new Map<unknown, Map<string, Found>>();

  function membersOf(node: unknown): Map<string, Found> {
    let members = indexes.get(node);
    if (members) return members;
    members = new Map();
    indexes.set(node, members);
    for (const [index, item] of isSeq(node) ? node.items.entries() : []) {
      members.set(String(index), { value: resolve(item), exact: true });
    }
    for (const { key, value } of isMap(node) ? node.items : []) {
      const name = isScalar(key) ? (key.source ?? "") : "";
      const target = resolve(value);
      if (name !== "<<") members.set(name, { key, value: target, exact: true });
      for (const merged of name !== "<<" ? [] : isSeq(target) ? target.items.map(resolve) : [target]) {
        for (const [inner, found] of membersOf(merged)) if (!members.has(inner)) members.set(inner, found);
      }
    }
    return members;
  }

  return (path) => {
    let found: Found = { value: document.contents, exact: true };
    for (const step of path) {
      const next = membersOf(found.value).get(String(step));
      if (!next) return { ...found, exact: false };
      found = next;
    }
    return found;
  };
}
