import { Document, visit } from "yaml";

/**
 * Writes data as YAML that a manifest reads back unchanged. Every scalar takes one line, so that neither the file's line
 * endings nor the lines that follow can become part of it.
 */
export function testYaml(data: unknown, style: { indent: number } | "flow"): string {
  const document = new Document(data, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      const { value } = node;
      // A manifest refuses a long integer, as one that may have lost digits. This one is already rounded.
      if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) node.format = "EXP";
      if (typeof value === "string" && /^<<$|[\p{C}\u2028\u2029]/u.test(value)) node.type = "QUOTE_DOUBLE";
    },
  });
  const layout = style === "flow" ? ({ collectionStyle: "flow" } as const) : style;
  return document.toString({ ...layout, lineWidth: 0, doubleQuotedAsJSON: true }).trimEnd();
}
