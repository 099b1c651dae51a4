// A document's operations, with their servers and responses.

import { type Dict, isObject, valueAt } from "../../../util/json.js";
import { attempt, dictOf, itemsOf, NO_NOTES, type Notes, resolve, textOf } from "./document.js";

export interface DocumentedOperation {
  method: string;
  path: string;
  /** The operation object, including what it inherits from its path and the document. */
  spec: Dict;
}

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/** These cannot be parameters. OpenAPI says to ignore the first three, and the HTTP client sets the rest. */
export const OWNED_HEADERS = ["accept", "content-type", "authorization", "content-length", "host"];

export function operationsIn(document: Dict, notes: Notes): DocumentedOperation[] {
  return Object.entries(dictOf(document.paths)).flatMap(([path, written]) => {
    if (path.startsWith("x-")) return [];
    const item = attempt(notes, path, () => resolve(document, written)) ?? {};
    return Object.entries(item).flatMap(([method, own]) => {
      const lower = method.toLowerCase();
      if (method !== lower && METHODS.includes(lower))
        notes.skipped(`${method} ${path}: a method must be in lower case; write \`${lower}:\``);
      if (!METHODS.includes(method) || !isObject(own)) return [];
      const parameters = [...itemsOf(item.parameters), ...itemsOf(own.parameters)];
      return { method, path, spec: { servers: item.servers, security: document.security, ...own, parameters } };
    });
  });
}

/** The URL of each server, with its variables set to their defaults. */
export function serverUrls(servers: unknown): string[] {
  return itemsOf(servers).flatMap(
    (server) =>
      textOf(dictOf(server).url)
        ?.replace(/\{([^{}]+)\}/g, (match, name) => String(valueAt(server, ["variables", name, "default"]) ?? match))
        .replace(/^\/\//, "https://")
        .replace(/\/$/, "") ?? [],
  );
}

/** Like `resolve`, but it gives undefined for a reference that leads nowhere. */
export const tryResolve = (document: Dict, value: unknown) => attempt(NO_NOTES, "", () => resolve(document, value));

/** The responses of a success, by status. One that cannot be read is empty. */
export function successesOf(document: Dict, operation: Dict): [status: string, response: Dict][] {
  const all = Object.entries(dictOf(operation.responses));
  const successes = all.filter(([status]) => status.startsWith("2"));
  const chosen = successes.length > 0 ? successes : all.filter(([status]) => status === "default");
  return chosen.map(([status, written]) => [status, tryResolve(document, written) ?? {}]);
}
