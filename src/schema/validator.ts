import { Ajv2020, type ValidateFunction } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { canonicalJson, mapValues, toList } from "../util/json.js";
import { isBase64 } from "../util/text.js";
import { toRegExp } from "./pattern.js";
import { constraintsOf, mapSubschemas, type Schema, type SchemaObject } from "./walk.js";

const ROOT = "root";
const regExp = Object.assign((pattern: string) => toRegExp(pattern), { code: "toRegExp" });

function createAjv(): Ajv2020 {
  const ajv = new Ajv2020({
    // Schemas are checked at load, with better messages than Ajv's own.
    strict: false,
    meta: false,
    validateSchema: false,
    logger: false,
    strictNumbers: true,
    ownProperties: true,
    addUsedSchema: false,
    code: { regExp, optimize: false },
  });
  // The formats' regular expressions all take linear time, so they need no watchdog.
  formats.default(ajv, { keywords: false });
  // The library's own `url` refuses localhost and private addresses.
  ajv.addFormat("url", (text) => /^(https?|ftp):\/\/\S+$/i.test(text) && URL.canParse(text));
  // Its `byte` takes any text that has one empty line.
  ajv.addFormat("byte", isBase64);
  // `forAjv` puts these keywords in place of, or beside, the standard ones.
  ajv.addKeyword({ keyword: "fractionalStep", type: "number", errors: false, validate: isOnStep });
  ajv.addKeyword({ keyword: "exactInteger", type: "number", errors: false, validate: isExact });
  // Ajv's own `uniqueItems` compares every pair.
  ajv.addKeyword({ keyword: "distinctItems", type: "array", errors: false, validate: areDistinct });
  return ajv;
}

const isExact = (_: true, value: number) => Math.abs(value) <= Number.MAX_SAFE_INTEGER;
const areDistinct = (_: true, items: unknown[]) => new Set(items.map(canonicalJson)).size === items.length;

/** 19.99 is a multiple of 0.01, though their floats do not divide. */
function isOnStep(step: number, value: number): boolean {
  const steps = value / step;
  return Math.abs(steps - Math.round(steps)) <= Math.max(1e-9, Math.abs(steps) * 2 * Number.EPSILON);
}

/** Drops the annotations, and swaps in our own keywords where Ajv's are inexact or slow. */
function forAjv(schema: Schema): Schema {
  if (typeof schema === "boolean") return schema;
  if (schema.enum?.length === 0) return false;
  const { uniqueItems, $defs, ...rest } = schema;
  const node = mapSubschemas(constraintsOf(rest), forAjv);
  const types = toList(node.type);
  if (types.includes("integer") && !types.includes("number")) node.exactInteger = true;
  if (Number(node.multipleOf) % 1) [node.fractionalStep, node.multipleOf] = [node.multipleOf, undefined];
  if (uniqueItems) node.distinctItems = true;
  if (node.$ref) node.$ref = ROOT + node.$ref;
  return node;
}

/** Validates against a canonical schema or any part of it. Each part is compiled on first use. */
export class Validator {
  #ajv?: Ajv2020;
  readonly #compiled = new WeakMap<SchemaObject, ValidateFunction>();

  constructor(readonly root: SchemaObject) {}

  compile(schema: SchemaObject): ValidateFunction {
    let validate = this.#compiled.get(schema);
    if (!validate) {
      this.#ajv ??= createAjv().addSchema({ $defs: mapValues(this.root.$defs ?? {}, forAjv) }, ROOT) as Ajv2020;
      validate = this.#ajv.compile(forAjv(schema));
      this.#compiled.set(schema, validate);
    }
    return validate;
  }

  accepts(schema: Schema, value: unknown): boolean {
    return typeof schema === "boolean" ? schema : this.compile(schema)(value);
  }
}
