import { type Dict, mapValues } from "../util/json.js";
import { anything, described, flag, listOf, mapOf, oneOf, type Shape, text } from "./shape.js";

export const SCHEMA: Shape = { $ref: "#/$defs/schema" };

const TYPE = oneOf(["string", "number", "integer", "boolean", "array", "object", "null"]);
const number: Shape = { type: "number" };
const length: Shape = { type: "integer", minimum: 0 };
const schemas: Shape = { ...listOf(SCHEMA), minItems: 1 };
const schemaOr = (list: Shape): Shape => ({ anyOf: [{ type: "boolean" }, { $ref: "#/$defs/schemaObject" }, list] });
const each = (shape: Shape, descriptions: Dict<string>) => mapValues(descriptions, (words) => described(shape, words));

/**
 * The shape of a JSON Schema in a manifest: the keywords of 2020-12 and draft-07, and the annotations of OpenAPI. Other
 * keywords are allowed.
 */
export const SCHEMA_OBJECT: Shape = {
  type: "object",
  additionalProperties: true,
  properties: {
    type: described({ anyOf: [TYPE, { ...listOf(TYPE), minItems: 1 }] }, "The value's JSON type, or a list of types."),
    description: text("What the model reads about this value."),
    default: anything("The value of an argument that is not given. It is filled in before the binding runs."),
    $ref: text("The name of a shared schema, or a pointer such as #/$defs/item."),
    $schema: {
      ...text("The dialect of JSON Schema: 2020-12, which is the default, or draft-07."),
      pattern: "^https?://json-schema\\.org/(draft/2020-12|draft-07)/schema#?$",
      patternErrorMessage: "https://json-schema.org/draft/2020-12/schema or http://json-schema.org/draft-07/schema#",
    },
    items: described(
      schemaOr(listOf(SCHEMA)),
      "The schema of a list's items. In draft-07, a list of schemas gives one for each position.",
    ),
    required: listOf(text(), "The names of the properties that must be given."),
    dependentRequired: mapOf(listOf(text()), "For each property, the others that must be given with it."),
    dependencies: mapOf(schemaOr(listOf(text())), "Draft-07's form of `dependentRequired` and `dependentSchemas`."),
    multipleOf: { type: "number", exclusiveMinimum: 0, description: "A number must be a multiple of this." },
    "x-mcp-header": text("Over HTTP, clients repeat this argument in the header Mcp-Param-<name>."),
    ...each(listOf(anything()), {
      enum: "The only values that are allowed.",
      examples: "Sample values, for the reader. They allow and refuse nothing.",
    }),
    ...each(anything(), {
      const: "The only value that is allowed.",
      example: "OpenAPI's form of `examples`, with one sample value.",
      discriminator: "OpenAPI's note of the property that tells alternatives apart. It allows and refuses nothing.",
      xml: "OpenAPI's note of how the value is written in XML. It has no effect here.",
      externalDocs: "OpenAPI's link to more documentation. It has no effect here.",
      enumNames: "A label for each value of `enum`, in the same order.",
      $vocabulary: "The vocabularies that a meta-schema uses. It has no effect here.",
    }),
    ...each(text(), {
      title: "The value's name as people see it.",
      format:
        "The kind of text, such as date-time, email or uri. Known formats are enforced, and others are let through.",
      pattern: "A JavaScript regular expression that text must match. Use ^ and $ to match all of it.",
      contentEncoding: "How text encodes bytes, such as base64.",
      contentMediaType: "The media type of what the text holds, such as image/png.",
      $id: "A URI for this schema, which a `$ref` in the same schema can name. Nothing is fetched from it.",
      $anchor: "A name for this schema, which a `$ref` in the same schema writes as #name.",
      $dynamicRef: "A reference to a `$dynamicAnchor`. It is refused if several have that name.",
      $dynamicAnchor: "A name for this schema, which a `$dynamicRef` writes as #name.",
      $comment: "A note for whoever maintains the schema.",
    }),
    ...each(number, {
      minimum: "The smallest number that is allowed.",
      maximum: "The largest number that is allowed.",
      exclusiveMinimum: "A number must be greater than this.",
      exclusiveMaximum: "A number must be less than this.",
    }),
    ...each(length, {
      minLength: "The fewest characters that text may have.",
      maxLength: "The most characters that text may have.",
      minItems: "The fewest items that a list may have.",
      maxItems: "The most items that a list may have.",
      minContains: "The fewest items that must match `contains`. Default 1.",
      maxContains: "The most items that may match `contains`.",
      minProperties: "The fewest keys that an object may have.",
      maxProperties: "The most keys that an object may have.",
    }),
    ...each(flag(), {
      uniqueItems: "Refuses a list in which two items are equal. Default false.",
      readOnly: "Says that only the value's owner sets it. It is not enforced.",
      writeOnly: "Says that the value is sent and never given back. It is not enforced.",
      deprecated: "Says that the value should no longer be used. It is still accepted.",
      nullable: "OpenAPI's way to add null to `type`. Default false.",
    }),
    ...each(mapOf(SCHEMA), {
      properties: "The schema of each of an object's keys. A key is optional unless `required` names it.",
      patternProperties: "For each regular expression, the schema of the values whose keys match it.",
      dependentSchemas: "For each property, a schema that the whole object must match if it has that property.",
      $defs: 'Schemas for use within this one, as `$ref: "#/$defs/name"`.',
      definitions: "Draft-07's name for `$defs`.",
    }),
    ...each(schemas, {
      allOf: "The value must match all of these schemas.",
      anyOf: "The value must match at least one of these schemas.",
      oneOf: "The value must match exactly one of these schemas.",
      prefixItems: "The schemas of a list's first items, one for each position.",
    }),
    ...each(SCHEMA, {
      additionalProperties:
        "The schema of the values of undeclared keys. `false` refuses all such keys, and `true` allows even a near miss of a declared one.",
      unevaluatedProperties:
        "Like `additionalProperties`, but a key also counts as declared through `allOf`, `$ref` and the like.",
      propertyNames: "A schema that each of an object's keys must match.",
      additionalItems: "In draft-07, the schema of the items after those that `items` lists.",
      unevaluatedItems:
        "The schema of the items that no other keyword covers, even through `allOf`, `$ref` and the like.",
      contains: "A schema that at least one of a list's items must match.",
      not: "A schema that the value must not match.",
      if: "A schema that decides whether `then` or `else` applies.",
      then: "A schema that the value must match if it matches `if`.",
      else: "A schema that the value must match if it does not match `if`.",
      contentSchema: "The schema of what the text holds, once decoded. It is not enforced.",
    }),
  },
};
