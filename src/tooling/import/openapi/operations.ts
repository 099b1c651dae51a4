import { dictOf, itemsOf, type Notes, textOf } from "../../../bindings/http/openapi/document.js";
import { type DocumentedOperation, operationsIn } from "../../../bindings/http/openapi/operations.js";
import { UserError } from "../../../util/errors.js";
import { type Dict, unique } from "../../../util/json.js";
import { suggest } from "../../../util/text.js";
import { fileStem } from "../imported.js";

export interface Operation extends DocumentedOperation {
  /** The `operationId`, or `name` if there is none. */
  id: string;
  /** The name that its tool should have. */
  name: string;
  tags: string[];
  /** A sentence to add to its tool's description. */
  remark?: string;
}

export interface Filters {
  tags?: string[];
  operations?: string[];
}

/** Makes a name that starts with a letter, and is short enough to take a suffix if it clashes with another. */
export function snakeCase(text: string, fallback: string, length = 60): string {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "");
  if (!/[a-z0-9]/i.test(plain)) return fallback;
  const name = fileStem(plain.replace(/([A-Z])([A-Z][a-z]{2})/g, "$1-$2")).replaceAll("-", "_");
  return (/^\d/.test(name) ? `${fallback}_${name}` : name).slice(0, length).replace(/_$/, "");
}

export function listOperations(document: Dict, notes: Notes): Operation[] {
  for (const name of Object.keys(dictOf(document.webhooks)))
    notes.skipped(`webhook ${name}: it is a request that the API makes, not one that it takes`);
  return operationsIn(document, notes).map(({ method, path, spec }) => {
    const id = textOf(spec.operationId);
    const name = snakeCase(id ?? "", method);
    const safe =
      name === method && id !== method ? snakeCase(`${method} ${path.replaceAll("{", "by ")}`, method) : name;
    return { id: id ?? safe, name: safe, method, path, tags: itemsOf(spec.tags).map(String), spec };
  });
}

/** An operation can be selected by its id or by its tool's name. */
export const passes = ({ tags, operations }: Filters, { id, name, tags: own }: Operation) =>
  (!tags || own.some((tag) => tags.includes(tag))) &&
  (!operations || operations.includes(id) || operations.includes(name));

/** The operations that pass every given filter. A tag or an operation that the document lacks is an error. */
export function filterOperations(all: Operation[], { tags, operations }: Filters): Operation[] {
  const knownTags = unique(all.flatMap((operation) => operation.tags));
  for (const tag of tags ?? []) {
    if (!knownTags.includes(tag)) throw new UserError(`No operation has the tag "${tag}". ${hintFor(tag, knownTags)}`);
  }
  const ids = all.map(({ id }) => id);
  for (const wanted of operations ?? []) {
    if (!all.some(({ id, name }) => wanted === id || wanted === name))
      throw new UserError(`There is no operation "${wanted}". ${hintFor(wanted, ids)}`);
  }
  const chosen = all.filter((operation) => passes({ tags, operations }, operation));
  if (tags && operations && chosen.length === 0)
    throw new UserError("None of these operations has one of these tags. Give only --tags, or only --operations.");
  return chosen;
}

function hintFor(wanted: string, names: string[]): string {
  const containing = names.filter((name) => name.toLowerCase().includes(wanted.toLowerCase()));
  return suggest(wanted, containing.length > 0 ? containing : names);
}
