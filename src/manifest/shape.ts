import type { Dict } from "../util/json.js";
import { DURATION_PATTERN, LONGEST_TIMER, RATE_PATTERN, SIZE_PATTERN, toMilliseconds, toRate } from "../util/units.js";

/** The subset of JSON Schema in which the manifest format is defined. */
export interface Shape {
  $ref?: string;
  type?: "string" | "number" | "integer" | "boolean" | "array" | "object" | "null";
  description?: string;
  enum?: readonly unknown[];
  pattern?: string;
  /** What `pattern` asks for, in words. VS Code reads this keyword too. */
  patternErrorMessage?: string;
  /** A check that `pattern` cannot express. It returns a hint if the text is invalid. */
  fixFor?(text: string): string | undefined;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  minItems?: number;
  items?: Shape;
  properties?: Dict<Shape>;
  patternProperties?: Dict<Shape>;
  additionalProperties?: Shape | boolean;
  propertyNames?: Shape;
  required?: string[];
  /** The branches must differ in `type`, which is how one is chosen. */
  anyOf?: Shape[];
}

export const text = (description?: string): Shape => ({ type: "string", description });
export const flag = (description?: string): Shape => ({ type: "boolean", description });
export const count = (description?: string): Shape => ({ type: "integer", minimum: 1, description });
export const anything = (description?: string): Shape => ({ description });
export const listOf = (items: Shape, description?: string): Shape => ({ type: "array", items, description });
export const oneOf = (values: readonly string[], description?: string): Shape => ({
  ...text(description),
  enum: values,
});

/** Draft-07 ignores whatever stands beside a `$ref`, so a reference is wrapped to keep its description. */
export const described = (shape: Shape, description?: string): Shape =>
  shape.$ref ? { description, anyOf: [shape] } : { ...shape, description };

export function matching(pattern: string, patternErrorMessage: string, description?: string): Shape {
  return { type: "string", pattern, patternErrorMessage, description };
}

export function mapOf(values: Shape, description?: string, propertyNames?: Shape): Shape {
  return { type: "object", additionalProperties: values, propertyNames, description };
}

/** A mapping with only these keys, and any that start with `x-`. */
export function record(properties: Dict<Shape>, description?: string, required?: string[]): Shape {
  return {
    type: "object",
    description,
    properties,
    required,
    patternProperties: { "^x-": {} },
    additionalProperties: false,
  };
}

const fixForSpan = (milliseconds: number) => (milliseconds > LONGEST_TIMER ? "Use 24 days or less." : undefined);

export const duration = (description: string): Shape => ({
  ...matching(DURATION_PATTERN, "a duration with its unit, such as 500ms, 30s, 5m or 1h", description),
  fixFor: (written) => fixForSpan(toMilliseconds(written)),
});

export const rate = (description: string): Shape => ({
  ...matching(RATE_PATTERN, "calls and a period, such as 10/min, 5/s or 100/12h", description),
  fixFor: (written) => fixForSpan(toRate(written).seconds * 1000),
});

export const size = (description: string): Shape => ({
  description,
  anyOf: [count(), matching(SIZE_PATTERN, "a number of bytes, or a size such as 512KiB or 8MiB")],
});

export const modulePath = (description: string) =>
  matching(
    "^[^#]+\\.(ts|mts|js|mjs)(#[A-Za-z_$][\\w$]*)?$",
    "the path of a .ts, .mts, .js or .mjs file, with #name after it for a named export",
    description,
  );
