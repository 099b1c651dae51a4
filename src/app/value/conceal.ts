import { objectOf } from "../../util/json.js";
import { LongNumber } from "../../util/numbers.js";
import { REDACTED, type Redactor } from "../redact.js";
import { Hidden, isRecord, mapChildren } from "./facts.js";
import { shownOf } from "./value.js";

/** Takes the secrets out of a body, before anything can cut or change one so that it would no longer be found. */
export function conceal(body: unknown, redactor: Redactor): unknown {
  if (redactor.isEmpty) return body;

  /** What to show in place of a node that itself holds a secret. */
  function shownFor(node: unknown): unknown {
    if (typeof node === "string" || node instanceof LongNumber)
      return redactor.finds(String(node)) ? redactor.text(String(node)) : undefined;
    if (node instanceof Uint8Array) {
      const bytes = redactor.bytes(node);
      return bytes.equals(node) ? undefined : bytes;
    }
    if (redactor.isSecret(node)) return REDACTED;
    if (!isRecord(node) || !Object.keys(node).some((key) => redactor.finds(key))) return undefined;
    return objectOf(Object.entries(node).map(([key, member]) => [redactor.text(key), visit(member, key)]));
  }

  function visit(node: unknown, key?: string): unknown {
    if (node instanceof Hidden)
      return node.by === "mask" ? new Hidden("mask", node.name, shownOf(visit(node.shown)), visit(node.parsed)) : node;
    const shown = shownFor(node);
    if (shown === undefined) return mapChildren(node, (child, inner = key) => visit(child, inner));
    return new Hidden("secret", key === undefined ? "The value" : `"${redactor.text(key)}"`, shown);
  }
  return visit(body);
}
