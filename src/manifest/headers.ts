import { type SchemaObject, walkWithPaths } from "../schema/walk.js";
import type { Report } from "../util/diagnostic.js";
import { isHeaderName } from "../util/text.js";
import type { MirroredHeader } from "./types.js";

const KEYWORD = "x-mcp-header";

/**
 * The arguments that clients must repeat in HTTP headers. The rules of the specification are checked here, because
 * clients drop a tool that breaks any of them.
 */
export function mirroredHeaders(advertised: SchemaObject, report: Report): MirroredHeader[] | undefined {
  const headers: MirroredHeader[] = [];
  walkWithPaths(advertised, (node, path) => {
    const name = node[KEYWORD];
    if (typeof name !== "string") return;
    const refuse = (message: string, hint: string) => report([...path, KEYWORD], { code: "bad-header", message, hint });
    if (path.length === 0 || path.some((step, index) => index % 2 === 0 && step !== "properties")) {
      refuse(`${KEYWORD} cannot be used here`, "Put it on a property that is reached through `properties` alone.");
    } else if (!isHeaderName(name)) refuse(`"${name}" cannot be a header's name`, "Use letters, digits and -.");
    else if (!["string", "integer", "boolean"].includes(node.type as string)) {
      refuse(`${KEYWORD} needs a single plain type`, "Give the property the type string, integer or boolean.");
    } else if (headers.some((header) => header.name.toLowerCase() === name.toLowerCase())) {
      refuse(`the header "${name}" is used twice`, "Rename one. Case does not count.");
    } else headers.push({ name, path: path.filter((_, index) => index % 2 === 1).map(String) });
  });
  return headers.length > 0 ? headers : undefined;
}
