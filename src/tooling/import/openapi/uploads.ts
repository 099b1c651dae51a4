import { attempt, dictOf, isJson, NO_NOTES, type Notes, resolve } from "../../../bindings/http/openapi/document.js";
import { asObject, type SchemaObject } from "../../../schema/walk.js";
import { type Dict, pick, toList } from "../../../util/json.js";
import { membersOf } from "./members.js";
import type { Operation } from "./operations.js";
import type { Schemas } from "./schemas.js";

/** Whether a schema describes one file, a list of files or neither. */
export function fileIn(schema: SchemaObject, schemas: Schemas, depth = 0): "one" | "many" | undefined {
  const node = schemas.open(schema);
  if (node.format === "binary" || node.contentEncoding === "binary") return "one";
  if (node.contentMediaType && !node.contentEncoding && !toList(node.type).includes("object")) return "one";
  if (depth > 3) return undefined;
  if (node.items && fileIn(asObject(node.items), schemas, depth + 1)) return "many";
  const choices = [...(node.anyOf ?? []), ...(node.oneOf ?? [])].map((choice) =>
    fileIn(asObject(choice), schemas, depth + 1),
  );
  return choices.includes("many") ? "many" : choices.find(Boolean);
}

/**
 * Where a body may be multipart with a file or something else, the operation becomes the upload. JSON can say what
 * parts cannot, such as null, and often has other fields, so it becomes a second operation unless it needs a file too.
 */
export function splitUpload(document: Dict, operation: Operation, schemas: Schemas, notes: Notes): Operation[] {
  // A body that cannot be read is reported when the operation is converted.
  const body = attempt(NO_NOTES, "", () => resolve(document, operation.spec.requestBody)) ?? {};
  const content = dictOf(body.content);
  const types = Object.keys(content);
  const hasFile = (type: string) => {
    const written = dictOf(content[type]).schema;
    const schema = schemas.convert(written, `${operation.name}.body`);
    const { properties } = membersOf(schema, schemas, schemas.readOnlyIn(written));
    return [...properties.values()].some((property) => fileIn(property, schemas));
  };
  const multipart = types.find((type) => /^multipart\/form-data/i.test(type));
  if (!multipart || types.length === 1 || !hasFile(multipart)) return [operation];

  const offering = (kept: string[]): Operation => ({
    ...operation,
    spec: { ...operation.spec, requestBody: { ...body, content: pick(content, kept) } },
  });
  const json = types.filter((type) => isJson(type) && !hasFile(type));
  if (json.length === 0) return [offering([multipart])];
  const name = `${operation.name.slice(0, 55)}_json`;
  notes.changed(`${operation.id}: ${operation.name} uploads files, and ${name} sends JSON`);
  return [
    { ...offering([multipart]), remark: `This form uploads files. With no file to send, use ${name}.` },
    { ...offering(json), name },
  ];
}
