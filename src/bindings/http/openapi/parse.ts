import { createScanner, type ParseError, parse as parseWithComments } from "jsonc-parser";
import { isScalar, isSeq, parseDocument as parseTree, visit } from "yaml";
import { dictOf } from "../../../bindings/http/openapi/document.js";
import { messageOf, UserError } from "../../../util/errors.js";
import { type Dict, parseJson } from "../../../util/json.js";
import { clip } from "../../../util/text.js";
import { upgradeSwagger } from "./swagger.js";

/** Parses YAML. Under `type: string`, values such as `enum: [1.10, 007]` keep their text and do not become numbers. */
function parseYaml(text: string): unknown {
  const tree = parseTree(text, { merge: true, uniqueKeys: false, logLevel: "error" });
  if (tree.errors[0]) throw tree.errors[0];
  visit(tree, {
    Map(_key, schema) {
      for (const key of schema.get("type") === "string" ? ["enum", "const", "default", "example"] : []) {
        const node: unknown = schema.get(key, true);
        for (const item of isSeq(node) ? node.items : [node])
          if (isScalar(item) && item.value !== null) item.value = item.source ?? item.value;
      }
    },
  });
  return tree.toJS({ maxAliasCount: 10_000 });
}

/** YAML would read a comment in JSON as part of the next key, and so lose that key without an error. */
function refuseComment(text: string, file: string): void {
  const first = createScanner(text, true);
  first.scan();
  if (text[first.getTokenOffset()] !== "{") return;
  const errors: ParseError[] = [];
  parseWithComments(text, errors, { allowTrailingComma: true });
  const lines = text.split("\n");
  const isComment = (part = "") => /^\s*\/[/*]/.test(part);
  // In YAML's flow style, `//` within a line may belong to an unquoted URL.
  for (const scanner = createScanner(text); scanner.getPosition() < text.length; ) {
    scanner.scan();
    const [offset, index] = [scanner.getTokenOffset(), scanner.getTokenStartLine()];
    if (!isComment(text.slice(offset, offset + 2))) continue;
    if (errors.length > 0 && !isComment(lines[index])) continue;
    throw new UserError(
      `${file}:${index + 1}: JSON cannot have a comment. Remove it and try again: ${clip(lines[index]?.trim() ?? "", 120)}`,
    );
  }
}

/** Parses a YAML or JSON document, and upgrades it to OpenAPI 3 if it is 2.0. */
export function parseDocument(source: string, file: string): Dict {
  // The YAML library does not take a lone CR as a line end.
  const text = source.replace(/\r\n?/g, "\n");
  let document = parseJson(text);
  if (document === undefined) refuseComment(text, file);
  try {
    document ??= parseYaml(text);
    // YAML aliases share nodes, which the upgrader would change twice, so the document is copied.
    document = JSON.parse(JSON.stringify(document ?? null));
  } catch (error) {
    throw new UserError(`${file} cannot be read as YAML or JSON. Mend it and try again: ${messageOf(error)}`);
  }
  const { openapi, swagger } = dictOf(document);
  if (/^3(\.|$)/.test(String(openapi))) return dictOf(document);
  if (!/^2(\.0)?$/.test(String(swagger)))
    throw new UserError(`${file} is not an OpenAPI document. It should say \`openapi: 3.x\` or \`swagger: "2.0"\`.`);
  try {
    return upgradeSwagger(dictOf(document));
  } catch (error) {
    throw new UserError(`${file} is not valid OpenAPI 2.0 (${messageOf(error)}). Run a validator on it.`);
  }
}
