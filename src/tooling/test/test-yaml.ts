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

const FLOW_WIDTH = 100;

/** The same in flow style. A collection that is too long for a line has its members on lines of their own. */
export function flowLines(data: unknown): string[] {
  const whole = testYaml(data, "flow");
  if (whole.length <= FLOW_WIDTH || typeof data !== "object" || data === null) return [whole];
  const isList = Array.isArray(data);
  const members = Object.entries(data).filter(([, value]) => value !== undefined);
  const lines = members.flatMap(([key, value], index) => {
    // A scalar is quoted by where it stands, so it is written inside a collection.
    const isScalar = typeof value !== "object" || value === null;
    const label = isList ? "" : testYaml({ [key]: 0 }, "flow").slice(2, -3);
    const own = isScalar ? [testYaml([value], "flow").slice(2, -2)] : flowLines(value);
    const comma = index < members.length - 1 ? "," : "";
    return own.map((line, at) => `  ${at === 0 ? label : ""}${line}${at === own.length - 1 ? comma : ""}`);
  });
  return isList ? ["[", ...lines, "]"] : ["{", ...lines, "}"];
}
