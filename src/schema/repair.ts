import { type Dict, isObject, parseJson } from "../util/json.js";
import { countValues, JSON_LIMITS, limitPassed } from "../util/json-size.js";
import { applicable, likelyBranches } from "./applicable.js";
import { allowsType, keywordOf, schemasAt, unionsOf } from "./inspect.js";
import type { Validator } from "./validator.js";
import type { Schema, SchemaObject } from "./walk.js";

/** The values that models send when they mean to leave an argument out. */
const BLANKS: unknown[] = [null, "null", ""];
/** Nested unions multiply the branches to try. After this many have failed, the value is left as it is. */
const MAX_FAILED_BRANCHES = 2000;
/** How much of a text is tried as separate items. */
const MOST_PIECES = 20;
/** Text that may be the JSON of anything but a string. Other text is not parsed, since a failed parse is slow. */
const MAY_BE_LITERAL = /^\s*[[{]|^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/**
 * Repairs the mistakes in a model's arguments that have only one sensible reading, such as "3" for 3. Any part that is
 * valid as sent is left unchanged.
 */
export function repair(validator: Validator, sent: unknown): unknown {
  const { root } = validator;
  let failedBranches = 0;
  // JSON inside a string was not counted with its message, so all such strings together get the same limits.
  const room = { ...JSON_LIMITS };
  const valid = (schemas: Schema[], value: unknown) => schemas.every((schema) => validator.accepts(schema, value));

  const allows = (schemas: Schema[], value: unknown) => schemas.every((schema) => allowsType(root, schema, value));

  /** An item is never made a list, because `[1, 2]` for a list of lists could mean one row or two. */
  function fix(schemas: Schema[], original: unknown, isItem = false): unknown {
    if (valid(schemas, original)) return original;
    let value = typeof original === "string" ? parseLiteral(schemas, original) : original;
    if (!isItem && !allows(schemas, value) && allows(schemas, [])) return listOfOne(schemas, value) ?? value;
    if (typeof value !== "object") return value;
    // A second pass is needed because a repaired member can change which conditional applies.
    for (let pass = 0; pass < 2; pass++) {
      const nodes = applicable(validator, schemas, value);
      if (Array.isArray(value)) value = value.map((item, index) => fix(schemasAt(nodes, index), item, true));
      else if (isObject(value)) value = fixObject(nodes, value);
      for (const branches of nodes.flatMap(unionsOf)) value = fixUnion(branches, value);
      if (!nodes.some((node) => node.if !== undefined)) break;
    }
    return value;
  }

  /** Gives nothing for a value that may stand for no items, or for several, as "a, b" and "[a, b]" do. */
  function listOfOne(schemas: Schema[], value: unknown): unknown {
    if (BLANKS.includes(value) || (isObject(value) && Object.keys(value).length === 0)) return undefined;
    if (typeof value === "string" && /^\s*\[/.test(value)) return undefined;
    const list = fix(schemas, [value], true);
    if (!valid(schemas, list)) return undefined;
    const isText = Array.isArray(list) && typeof list[0] === "string";
    const pieces = isText ? String(value).split(/[,\n]/, MOST_PIECES) : [];
    const couldBeItem = (piece: string) => valid(schemasAt(applicable(validator, schemas, list), 0), piece.trim());
    return pieces.length > 1 && pieces.every(couldBeItem) ? undefined : list;
  }

  function parseLiteral(schemas: Schema[], text: string): unknown {
    const parsed = MAY_BE_LITERAL.test(text) && !limitPassed(Buffer.from(text), room) ? parseJson(text) : undefined;
    if (parsed === undefined) return text;
    room.values -= countValues(parsed);
    // A number that would be rounded stays text, so that the error message shows the digits that were sent.
    const isHuge = typeof parsed === "number" && Math.abs(parsed) > Number.MAX_SAFE_INTEGER;
    if (isHuge && !/^-?[\d.]+e\+?\d\d?$/i.test(text)) return text;
    if (!allows(schemas, parsed)) return text;
    return !allows(schemas, text) || valid(schemas, parsed) ? parsed : text;
  }

  function fixObject(nodes: SchemaObject[], value: Dict): Dict {
    const required = new Set(nodes.flatMap((node) => node.required ?? []));
    const members: Dict = {};
    // Assigning to `__proto__` would set the prototype.
    const set = (key: string, item: unknown) => {
      if (key !== "__proto__") members[key] = item;
      else Object.defineProperty(members, key, { value: item, enumerable: true, writable: true, configurable: true });
    };
    for (const key of Object.keys(value)) {
      const item = value[key];
      const schemas = schemasAt(nodes, key);
      const blank = BLANKS.includes(item) && !required.has(key) && !schemas.includes(false) && !valid(schemas, item);
      if (!blank) set(key, fix(schemas, item));
    }
    for (const key of required) {
      if (Object.hasOwn(members, key)) continue;
      const fallback = keywordOf(root, { allOf: schemasAt(nodes, key) }, "default");
      if (fallback !== undefined) set(key, structuredClone(fallback));
    }
    return members;
  }

  function fixUnion(branches: Schema[], value: unknown): unknown {
    if (typeof value !== "object" || branches.some((branch) => validator.accepts(branch, value))) return value;
    const likely = likelyBranches(validator, branches, value);
    for (const branch of likely) {
      if (failedBranches > MAX_FAILED_BRANCHES) break;
      const fixed = fix([branch], value, true);
      if (likely.length === 1 || validator.accepts(branch, fixed)) return fixed;
      failedBranches++;
    }
    return value;
  }

  return fix([root], sent);
}
