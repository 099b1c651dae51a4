// The YAML library writes a whole file in its own layout. This puts the author's text back wherever nothing was edited.

import { CST, isMap, isNode, isSeq, Lexer, parseAllDocuments, type YAMLMap, type YAMLSeq } from "yaml";
import { canonicalJson } from "../../../util/json.js";

/** The lines of one list item, or of one key. The members of a block under a key are pieces of their own. */
interface Piece {
  /** The ids of the key that holds it, and of the block that it is in. */
  parent: string;
  block: string;
  /** The comments and blank lines above it. */
  above: string;
  lines: string;
}

const END = "end";
const isBlock = (node: unknown): node is YAMLMap | YAMLSeq => (isMap(node) || isSeq(node)) && !node.flow;
const rangeOf = (node: unknown) => (isNode(node) && node.range) || [0, 0];

/** Where a node's text ends. A block's own range may take in the comments after it. */
function endOf(node: unknown): number {
  if (!isBlock(node)) return rangeOf(node)[1];
  if (isSeq(node)) return endOf(node.items.at(-1));
  const last = node.items.at(-1);
  return Math.max(endOf(last?.key), endOf(last?.value));
}

/** Cuts a text into pieces, in order, each under an id that it has in every version of the file. */
function piecesOf(text: string): Map<string, Piece> {
  const pieces = new Map<string, Piece>();
  let taken = 0;

  function add(name: string, parent: string, block: string, from: number, to: number): string {
    const start = Math.max(taken, text.lastIndexOf("\n", from - 1) + 1);
    const end = Math.max(start, text.indexOf("\n", to - 1) + 1);
    let id = `${block}\n${name}`;
    while (pieces.has(id)) id += "\n";
    pieces.set(id, { parent, block, above: text.slice(taken, start), lines: text.slice(start, end) });
    taken = end;
    return id;
  }

  function cut(node: unknown, parent: string): void {
    if (!isBlock(node)) return;
    // An item is known by its value, since its position may change.
    for (const item of isSeq(node) ? node.items : [])
      add(canonicalJson(isNode(item) ? item.toJSON() : item), parent, `${parent}-`, rangeOf(item)[0], endOf(item));
    for (const { key, value } of isMap(node) ? node.items : []) {
      const end = Math.max(endOf(key), isBlock(value) ? 0 : endOf(value));
      cut(value, add(String(key), parent, `${parent}:`, rangeOf(key)[0], end));
    }
  }

  const documents = parseAllDocuments(text, { schema: "failsafe", uniqueKeys: false, logLevel: "error" });
  for (const [index, { contents }] of documents.entries()) cut(contents, String(index));
  return pieces.set(END, { parent: "", block: END, above: text.slice(taken), lines: "" });
}

const columnOf = ({ lines }: Piece) => lines.search(/[^ ]|$/);
const shifted = (text: string, by: number) =>
  text.replace(/^ *(?=[^\n])/gm, (spaces) => " ".repeat(Math.max(0, spaces.length + by)));

/**
 * Gives `edited` in the layout of `source`. `unedited` is the source as the library writes it, so a piece that is the
 * same there and in `edited` was not edited.
 */
export function inLayoutOf(source: string, unedited: string, edited: string): string {
  const [authors, before] = [piecesOf(source.endsWith("\n") ? source : `${source}\n`), piecesOf(unedited)];
  const columns = new Map([...authors.values()].map((piece) => [piece.block, columnOf(piece)]));
  const shifts = new Map<string, number>();
  return [...piecesOf(edited)]
    .flatMap(([id, piece]) => {
      const column = columns.get(piece.block);
      const shift = column === undefined ? (shifts.get(piece.parent) ?? 0) : column - columnOf(piece);
      shifts.set(id, shift);
      return (["above", "lines"] as const).map(
        (part) =>
          (before.get(id)?.[part] === piece[part] ? authors.get(id)?.[part] : undefined) ?? shifted(piece[part], shift),
      );
    })
    .join("");
}

/** The comments of a text, in an order that does not depend on their places. */
export function commentsIn(text: string): string {
  const tokens = [...new Lexer().lex(text)];
  return tokens
    .filter((token, at) => token.startsWith("#") && tokens[at - 1] !== CST.SCALAR)
    .map((comment) => comment.trim())
    .sort()
    .join("\n");
}
