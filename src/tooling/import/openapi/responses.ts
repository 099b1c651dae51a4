import { dictOf, isJson, itemsOf } from "../../../bindings/http/openapi/document.js";
import { successesOf } from "../../../bindings/http/openapi/operations.js";
import { PRODUCES } from "../../../bindings/http/openapi/swagger.js";
import { escapeTemplate } from "../../../manifest/template.js";
import { type Dict, unique } from "../../../util/json.js";

const MEDIA_TYPE = /^[\w.+*-]+\/[\w.+*-]+ *(;[ -+\--~]*)?$/;

/**
 * The `Accept` header that asks for JSON before the other types of a successful response. There is none where the API
 * offers no JSON, or only `application/json`.
 */
export function acceptOf(document: Dict, operation: Dict): string | undefined {
  const declared = successesOf(document, operation).flatMap(([, { content }]) => Object.keys(dictOf(content)));
  const types = unique([...itemsOf(operation[PRODUCES]).map(String), ...declared]).filter((type) =>
    MEDIA_TYPE.test(type),
  );
  const json = types.includes("application/json")
    ? "application/json"
    : types.find((type) => isJson(type) && !type.includes("*"));
  if (!json || String(types) === "application/json") return undefined;
  return escapeTemplate([json, ...types.filter((type) => type !== json).map((type) => `${type};q=0.9`)].join(", "));
}
