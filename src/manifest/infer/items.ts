// Finds the items in a tool's type, and their keys, for `fields`.

import { compile } from "@jmespath-community/jmespath";
import type { Report } from "../../util/diagnostic.js";
import { unique } from "../../util/json.js";
import { rowsKey } from "../../util/rows-key.js";
import { listSome, suggest } from "../../util/text.js";
import { writtenFields } from "../fields-setting.js";
import type { Load } from "../syntax.js";
import type { Entry } from "../types.js";
import { ActionTypes } from "./actions.js";
import { recordIn } from "./joined-record.js";
import { typeOfSelect } from "./select.js";
import { ANY, deferred, itemsOf, mapCases, mayBe, NEVER, type ObjectCase, only, type Type, union } from "./type.js";

/** Each member is absent if the type does not tell. */
export interface Items {
  /** The keys that lead to the list, or to the one item. */
  path?: string[];
  names?: string[];
  /** Set if no item can be an object. */
  isKeyless?: boolean;
}

const has = (type: Type, kind: string) => type.cases.some((each) => each.kind === kind);

export const objectsIn = (type: Type) => type.cases.filter((each) => each.kind === "object");

export const memberOf = (type: Type, key: string) =>
  mapCases(type, (each) =>
    each.kind === "object" ? (each.members.get(key) ?? (each.isListed ? undefined : each.others) ?? NEVER) : NEVER,
  );

export const keysOf = (objects: ObjectCase[]) => unique(objects.flatMap(({ members }) => [...members.keys()]));

type Node = ReturnType<typeof compile>;

/** The part of an expression that makes its value. */
const lastOf = (node: Node): Node =>
  node.type === "Pipe" || node.type === "Subexpression" ? lastOf(node.right) : node;

/** The keys under which the object that a `select` builds has `truncated`. */
function renamedFlags(select?: string): string[] {
  const built = select === undefined ? undefined : lastOf(compile(select));
  const isFlag = (node: Node) => node.type === "Field" && node.name === "truncated";
  const members = built?.type === "MultiSelectHash" ? built.children : [];
  return members.filter(({ value }) => isFlag(lastOf(value))).map(({ name }) => name);
}

/** What `rowsKey` will say of each value, if the type settles that. */
function pathIn(type: Type, select?: string): string[] | undefined {
  if (has(type, "any")) return undefined;
  const objects = objectsIn(type);
  if (has(type, "array") || objects.length === 0) return [];
  const keys = keysOf(objects);
  const flags = ["truncated", ...renamedFlags(select)];
  const keyAmong = (isList: (member: Type) => boolean) =>
    rowsKey(
      keys.filter((key) => !flags.includes(key) && isList(memberOf(type, key))),
      keys.some((key) => flags.includes(key)),
    );
  const key = keyAmong((member) => has(member, "array"));
  if (key !== undefined) return [key];
  return keys.length > 0 && keyAmong((member) => mayBe(member, "array")) === undefined ? [] : undefined;
}

/** `select` is the one that made the type, if any did. */
export function itemsInType(type: Type, given?: string[], select?: string): Items {
  const path = given ?? pathIn(type, select);
  if (!path) return {};
  const held = path.reduce(memberOf, type);
  const item = union(itemsOf(held), only(...objectsIn(held)));
  const objects = objectsIn(item);
  if (has(item, "any")) return { path };
  const isListed = objects.every(({ others, isListed }) => !others || isListed);
  const names = isListed ? keysOf(objects) : undefined;
  return names?.length === 0 ? { path, isKeyless: true } : { path, names };
}

/** Any JSON, case by case. Unlike over an unknown value, a `select` over this shows the keys that it builds. */
const JSON_VALUE: Type = deferred(() => [
  ...(["null", "boolean", "number", "string"] as const).map((kind) => ({ kind })),
  { kind: "array", items: JSON_VALUE },
  { kind: "object", members: new Map(), required: new Set(), others: JSON_VALUE },
]);

function itemsBuiltBy({ action: { select }, middleware }: Entry, path?: string[]): Items | undefined {
  if (select === undefined || middleware) return undefined;
  const items = itemsInType(
    typeOfSelect(compile(select), JSON_VALUE, ANY, () => {}),
    path,
    select,
  );
  return items.names && items;
}

const typesOfLoads = new WeakMap<Load, ActionTypes>();

/** A tool's `output` comes first. What it leaves open may be known of the tool's action. */
export async function itemsOfTool(entry: Entry, path: string[] | undefined, load: Load): Promise<Items> {
  const { manifest, syntax } = load;
  const types =
    typesOfLoads.get(load) ??
    new ActionTypes({ manifest, record: recordIn(manifest).record, readsDocuments: false }, syntax, () => () => {});
  typesOfLoads.set(load, types);
  await types.add(entry);
  const [declared, given] = [types.ofTool(entry), types.ofEntry(entry)];
  const items = declared ? itemsInType(declared.type, path, entry.action.select) : {};
  if (items.names || items.isKeyless || !given) return items;
  const inferred = itemsInType(given.type, items.path, entry.action.select);
  if (inferred.names) return inferred;
  return itemsBuiltBy(entry, items.path) ?? (inferred.isKeyless ? items : inferred);
}

/** Warns of what a tool's own `fields` names and its value lacks. Unlike a load, this may know an API's document. */
export function checkFields({ asked, action }: Entry, type: Type, report: Report): void {
  if (!asked?.fields?.place) return;
  const { path, choices = [], default: usual = [] } = writtenFields(asked.fields.setting);
  const { names, isKeyless } = itemsInType(type, path, action.select);
  const warn = (message: string, hint: string, atText?: string) =>
    report(["fields"], { code: "unknown-name", severity: "warning", message, hint, atText });
  if (path && isKeyless && !has(type, "string"))
    warn(`the value has no items at "${path.join(".")}"`, suggest(path.join("."), keysOf(objectsIn(type))));
  const [first, ...rest] = unique([...usual, ...choices]).filter((name) => names && !names.includes(name));
  const more = rest.length > 0 ? `, nor ${listSome(rest, 5)}` : "";
  if (first !== undefined) warn(`the items have no "${first}"${more}`, suggest(first, names ?? []), first);
}
