// Finds masked fields in a body.

import { isMaskedKey } from "../../manifest/types.js";
import { parseJson } from "../../util/json.js";
import { exactJson, parseExactJson } from "../../util/numbers.js";
import { Hidden, mapChildren } from "./facts.js";

/** How a JSON object or list opens. A failed parse is slow, and many lines of a log open with a bracket. */
const OPENS_JSON = /^(\{\s*["}]|\[\s*([[\]{"]|(-?\d[\d.eE+-]*|true|false|null)\s*[,\]]))/;

/** The object or list that some text holds, if it is JSON. */
export function jsonIn(text: unknown): unknown {
  const trimmed = typeof text === "string" ? text.trim() : "";
  return OPENS_JSON.test(trimmed) && /[\]}]/.test(trimmed.slice(-1)) ? parseJson(trimmed, parseExactJson) : undefined;
}

/** Matches any lower-case text in which one of these fields could be a key of JSON, however that is escaped. */
function keyPattern(fields: Set<string>): RegExp {
  const keys = [...fields].map((field) => (/^\w+$/.test(field) ? String.raw`"${field}[\d_:]*\\*"` : '"'));
  return new RegExp([String.raw`\\u`, ...keys].join("|"));
}

/** Gives a function that hides these fields, which are in lower case, at any depth. */
export function masker(fields: Set<string>): (body: unknown) => unknown {
  const mayHoldKey = keyPattern(fields);
  const verdicts = new Map<string, boolean>();
  /** The last key that was hidden. It names the text that held it. */
  let found = "";

  function isMasked(key: string): boolean {
    if (!verdicts.has(key)) verdicts.set(key, isMaskedKey(key, fields));
    return verdicts.get(key) === true;
  }

  /** JSON often lies inside text, as in a column of SQLite's, or on each line of a log. */
  function maskText(text: string): string | Hidden {
    if (!text.includes('"') || !mayHoldKey.test(text.toLowerCase())) return text;
    const data = jsonIn(text);
    if (data !== undefined) {
      const masked = visit(data);
      return masked === data ? text : new Hidden("mask", found, exactJson(masked), masked);
    }
    if (!/[\r\n]/.test(text)) return text;
    const lines = text.replace(/[^\r\n]+/g, (line) => {
      const masked = maskText(line);
      return masked instanceof Hidden ? String(masked.shown) : line;
    });
    return lines === text ? text : new Hidden("mask", found, lines);
  }

  function visit(node: unknown, key?: string): unknown {
    if (key !== undefined && isMasked(key)) {
      found = `"${key}"`;
      return new Hidden("mask", found);
    }
    if (typeof node === "string") return maskText(node);
    if (!(node instanceof Hidden)) return mapChildren(node, visit);
    // What a secret or another mask has left of it may hold a field of this one.
    const shown = visit(node.shown);
    if (shown === node.shown) return node;
    return shown instanceof Hidden
      ? new Hidden("mask", shown.name, shown.shown, visit(node.parsed))
      : new Hidden(node.by, node.name, shown);
  }
  return (body) => visit(body);
}
