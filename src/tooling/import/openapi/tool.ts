import { dictOf, isTrue, resolve, textOf, Unsupported } from "../../../bindings/http/openapi/document.js";
import { METHODS } from "../../../bindings/http/spec.js";
import type { SchemaObject } from "../../../schema/walk.js";
import { type Dict, mapValues, unique } from "../../../util/json.js";
import type { Arguments } from "./arguments.js";
import { addBody } from "./body.js";
import type { Operation } from "./operations.js";
import { addParameters, type Request } from "./parameters.js";
import { acceptOf } from "./responses.js";
import type { Sources } from "./sources.js";

export interface Tool extends Dict {
  input?: SchemaObject;
}

export function toTool(document: Dict, operation: Operation, args: Arguments, sources: Sources): Tool {
  const { method, path, spec, tags } = operation;
  if (!METHODS.some((known) => known === method))
    throw new Unsupported(`the http binding does not send ${method.toUpperCase()}`);
  const access = sources.accessOf(operation);
  const filled = [...access.credentials.values()].map(({ slot }) => slot);
  const request: Request = { query: {}, join: {}, indexed: [], headers: {}, contentTypes: {} };
  const accept = acceptOf(document, spec);
  if (accept) request.headers.Accept = accept;
  const target = addParameters(document, operation, filled, args, request);

  const body = resolve(document, spec.requestBody);
  const takesBody = method !== "get" && method !== "head";
  if (!takesBody && body.content) {
    const reason = `a ${method.toUpperCase()} request cannot have a body`;
    if (isTrue(body.required)) throw new Unsupported(reason);
    args.notes.skipped(`${args.tool}, optional body: ${reason}`);
  }
  const payload = takesBody ? addBody(body, args, request) : {};
  for (const name of Object.keys(dictOf(spec.callbacks)))
    args.notes.skipped(`${args.tool}, callback ${name}: it is a request that the API makes`);

  const [summary, details] = [textOf(spec.summary), textOf(spec.description)];
  const paragraphs = unique([summary && details?.startsWith(summary) ? details : summary, details]).filter(Boolean);
  const about = paragraphs.join("\n\n") || `${method.toUpperCase()} ${path}`;
  const description = operation.remark ? `${about}\n\n${operation.remark}` : about;
  const used = mapValues({ ...request }, (part) => (Object.keys(part).length > 0 ? part : undefined));
  return {
    description: spec.deprecated === true ? `Deprecated. ${description}` : description,
    tags: tags.length > 0 ? tags : undefined,
    input: args.toSchema(),
    http: { source: sources.use(access), [method]: target, ...used, ...payload },
  };
}
