import { defName, typeOf } from "../schema/inspect.js";
import { toRegExp } from "../schema/pattern.js";
import type { Report } from "../util/diagnostic.js";
import { type Dict, isObject, own, type Path } from "../util/json.js";
import { clip, nearest, suggest } from "../util/text.js";
import { fixFor, fixForKey, isContainer, NOUNS, nameOf, noReference, outOfRange } from "./conform-messages.js";
import type { Format } from "./format.js";
import { SCHEMA_OBJECT } from "./schema-shape.js";
import type { Shape } from "./shape.js";
import { checkNumbers, keepSpelling, type Spelling } from "./spelling.js";
import { KEY_SYNONYMS, KEYWORD_SYNONYMS, VALUE_SYNONYMS } from "./synonyms.js";

export interface Conformed {
  data: Dict;
  /** Whether the format rejected anything at or below this path of `data`. */
  isMalformed(path: Path): boolean;
}

const idOf = (path: Path) => path.join("\n");

/**
 * Checks a document against the format, and returns a copy that fits it. Invalid values are left out and misspelled
 * keys are corrected, so that later checks can still run. A scalar keeps its source text where the format expects text.
 */
export function conform(format: Format, document: unknown, spelling: Spelling, tell: Report): Conformed {
  const corrections = new Map<string, string>();
  const malformed = new Set<string>();
  const report: Report = (path, finding) => {
    // An unknown key does not make its parent malformed, because the parent is usable without it.
    if (finding.code !== "unknown-key") {
      const corrected = path.map((step, index) => corrections.get(idOf(path.slice(0, index + 1))) ?? step);
      for (const index of path.keys()) malformed.add(idOf(corrected.slice(0, index + 1)));
    }
    tell(path, finding);
  };
  const resolve = (shape: Shape): Shape[] =>
    shape.$ref ? resolve(format.$defs[defName(shape.$ref)] ?? {}) : (shape.anyOf?.flatMap(resolve) ?? [shape]);

  function fit(declared: Shape, given: unknown, path: Path): unknown {
    const refuse = (message: string, hint: string) => void report(path, { code: "bad-value", message, hint });
    const options = resolve(declared);
    let value = given;
    let shape = options.find(
      ({ type }) => !type || type === typeOf(value) || (type === "number" && typeof value === "number"),
    );
    if (!shape && !isContainer(value)) {
      // An empty section counts as an empty mapping, and `1.10` counts as "1.10" where text is expected.
      const spelt = spelling(path);
      value = spelt || (value === null ? {} : String(value));
      shape = options.find(({ type }) => type === typeOf(value));
    }
    if (!shape) {
      const wanted = options.flatMap(({ type }) => (type && type !== "null" ? NOUNS[type] : [])).join(" or ");
      return refuse(
        `${nameOf(path)} must be ${wanted}, but is ${NOUNS[typeOf(given)]}`,
        noReference(given) + fixFor(path, given, wanted, options.length === 1 ? options[0] : undefined),
      );
    }
    if (shape.enum && !shape.enum.includes(value)) {
      const meant = own(VALUE_SYNONYMS, String(value));
      const choices = shape.enum.map(String);
      const hint = meant && choices.includes(meant) ? `Did you mean "${meant}"?` : suggest(String(value), choices);
      return refuse(`${nameOf(path)} cannot be ${clip(JSON.stringify(value), 60)}`, hint);
    }
    if (typeof value === "string") {
      const matches = !shape.pattern || toRegExp(shape.pattern).test(value);
      const fix = matches ? shape.fixFor?.(value) : `${noReference(value)}Use ${shape.patternErrorMessage}.`;
      if (fix) return refuse(`${nameOf(path)} cannot be "${clip(value, 60)}"`, fix);
    }
    if (typeof value === "number") {
      const range = outOfRange(shape, value);
      if (range) return refuse(`${nameOf(path)} cannot be ${value}`, `Use a number that is ${range}.`);
    }
    const mayBeText = !shape.type || options.some(({ type, pattern }) => type === "string" && !pattern);
    if (mayBeText) checkNumbers(value, path, spelling, report);
    if (Array.isArray(value) && shape.type) {
      if (value.length < (shape.minItems ?? 0)) return refuse(`${nameOf(path)} is empty`, "Give at least one item.");
      const { items = {} } = shape;
      return value.map((item, index) => fit(items, item, [...path, index])).filter((item) => item !== undefined);
    }
    return isObject(value) && shape.type ? fitObject(shape, value, path) : value;
  }

  function fitObject(shape: Shape, value: Dict, path: Path): Dict {
    const members = new Map<string, unknown>();
    for (const [written, item] of Object.entries(value)) {
      const at = [...path, written];
      const { propertyNames, additionalProperties: others = true } = shape;
      if (propertyNames?.pattern && !toRegExp(propertyNames.pattern).test(written)) {
        const hint = `Use ${propertyNames.patternErrorMessage}.`;
        report(at, { code: "bad-name", message: `"${written}" cannot be a name here`, hint, atKey: true });
      }
      const key = typeof others === "object" ? written : knownKey(shape, value, written, at);
      if (key === undefined || (key !== written && key in value)) continue;
      if (key !== written) corrections.set(idOf(at), key);
      const member = own(shape.properties, key) ?? (typeof others === "object" ? others : {});
      const fitted = fit(member, item, at);
      if (fitted !== undefined) members.set(key, fitted);
    }
    for (const key of shape.required ?? []) {
      if (members.has(key) || key in value) continue;
      report(path, {
        code: "missing-key",
        message: `${nameOf(path)} has no "${key}"`,
        hint: `Add \`${key}:\`.`,
        atKey: true,
      });
    }
    const result = Object.fromEntries(members);
    return shape === SCHEMA_OBJECT ? keepSpelling(result, path, spelling, report) : result;
  }

  /** The known key that `written` is or misspells, or undefined if it should be dropped. */
  function knownKey(shape: Shape, value: Dict, written: string, path: Path): string | undefined {
    const { properties = {} } = shape;
    if (Object.hasOwn(properties, written) || written.startsWith("x-")) return written;
    const inSchema = shape === SCHEMA_OBJECT;
    const keys = Object.keys(properties);
    const synonym = own(inSchema ? KEYWORD_SYNONYMS : KEY_SYNONYMS, written);
    const meant = synonym && keys.includes(synonym) ? synonym : nearest(written, keys);
    const refuse = (message: string, hint: string) =>
      void report(path, { code: "unknown-key", message, hint, atKey: true });
    if (!inSchema) {
      const hasKey = (key: string) =>
        resolve(own(properties, key) ?? {}).some((inner) => own(inner.properties, written));
      // A schema has keys of almost any name, so it is never taken for the owner.
      const owner = synonym ? undefined : Object.keys(value).find((key) => !/^(in|out)put$/.test(key) && hasKey(key));
      refuse(
        `unknown key "${written}"`,
        fixForKey(path, shape === format.$defs.action, owner) ?? suggest(meant ?? written, keys),
      );
      return owner ? undefined : meant;
    }
    const item = value[written];
    const message = `"${written}" is not a JSON Schema keyword`;
    if (written === "$async") return refuse("$async would let every value pass", "Remove it.");
    if (isObject(item) && typeof item.type === "string")
      return refuse(message, "If it is a property, put it under `properties:`.");
    if (!meant || written === "id") return written;
    refuse(message, `Did you mean "${meant}"? For a note of your own, write "x-${written}".`);
    return meant;
  }

  const data = (fit(format, document, []) as Dict | undefined) ?? {};
  return { data, isMalformed: (path) => malformed.has(idOf(path)) };
}
