import { upgradeFromTwoToThree } from "@scalar/openapi-upgrader/2.0-to-3.0";
import { dictOf, isTrue, itemsOf, targetOf } from "../../../bindings/http/openapi/document.js";
import { type Dict, mapValues, omit, own } from "../../../util/json.js";

/** Where the upgrade keeps an operation's `produces`. */
export const PRODUCES = "x-toolsheet-produces";

/**
 * Upgrades OpenAPI 2.0 to 3.0. The upgrader library loses shared or inherited bodies, and keeps only the type of a form
 * field. So each operation first gets its parameters inlined, and its form fields merged into one body.
 */
export function upgradeSwagger(document: Dict): Dict {
  const copyOf = (written: unknown) => {
    const { $ref } = dictOf(written);
    return structuredClone(dictOf((typeof $ref === "string" && targetOf(document, $ref)) || written));
  };
  const inline = (parameters: unknown) => itemsOf(parameters).map(copyOf);
  const paths = mapValues(dictOf(document.paths), (item) =>
    mapValues(dictOf(item), (written, key) => {
      if (key === "parameters" || key.startsWith("x-")) return undefined;
      if (key === "$ref") return written;
      const operation = dictOf(written);
      const all = [...inline(dictOf(item).parameters), ...inline(operation.parameters)];
      const slots = all.map(
        (each) => [each.in === "body" ? "body" : `${each.$ref} ${each.in} ${each.name}`, each] as const,
      );
      const parameters = [...new Map(slots).values()].map(withStyle);
      const form = formAsBody(parameters, itemsOf(operation.consumes ?? document.consumes));
      const produces = operation.produces ?? document.produces;
      const responses = mapValues(dictOf(operation.responses), (each) => responseOf(copyOf(each), itemsOf(produces)));
      return { ...operation, [PRODUCES]: produces, parameters, ...form, responses };
    }),
  );
  return upgradeFromTwoToThree({ schemes: ["https"], ...document, paths, swagger: "2.0" });
}

function responseOf({ description, schema }: Dict, produces: unknown[]): Dict {
  const types = produces.length > 0 ? produces : ["application/json"];
  const content = Object.fromEntries(types.map((type) => [type, { schema: structuredClone(schema) }]));
  return schema ? { description, content } : { description };
}

function formAsBody(parameters: Dict[], consumes: unknown[]): Dict {
  const fields = parameters.filter((parameter) => parameter.in === "formData");
  if (fields.length === 0) return {};
  const byName = (map: (field: Dict) => unknown) => Object.fromEntries(fields.map((field) => [field.name, map(field)]));
  const required = fields.filter((field) => isTrue(field.required)).map(({ name }) => name);
  const schema = { type: "object", required, properties: byName((field) => omit(field, ["required"])) };
  const encoding = byName(({ type, collectionFormat = "csv" }) =>
    type === "array" ? { style: own(STYLES, String(collectionFormat)), explode: collectionFormat === "multi" } : {},
  );
  const isMultipart =
    fields.some(({ type, format }) => type === "file" || format === "binary") ||
    consumes.join() === "multipart/form-data";
  const type = isMultipart ? "multipart/form-data" : "application/x-www-form-urlencoded";
  return {
    parameters: parameters.filter((parameter) => !fields.includes(parameter)),
    requestBody: { required: required.length > 0, content: { [type]: { schema, encoding } } },
  };
}

/** OpenAPI 3 has no style for tabs, so `tabDelimited` is toolsheet's own. */
const STYLES: Dict<string> = { ssv: "spaceDelimited", pipes: "pipeDelimited", tsv: "tabDelimited" };

/** Sets the style in advance, because the upgrader drops a separator that OpenAPI 3 does not allow in that location. */
function withStyle(parameter: Dict): Dict {
  const style = parameter.in === "formData" ? undefined : own(STYLES, String(parameter.collectionFormat));
  return style ? { ...parameter, style, explode: false } : parameter;
}
