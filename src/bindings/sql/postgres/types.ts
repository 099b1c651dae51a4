import pg from "pg";
import { exactNumber } from "../../../util/numbers.js";
import { parseJsonColumn } from "../values.js";

export type Parse = (text: string) => unknown;

const finite: Parse = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
/**
 * Each type's OID, the OID of its array type, and its parser. The driver's own parsers would round numbers and shift
 * dates to the local time zone.
 */
const TYPES: [number, number, Parse][] = [
  [20, 1016, exactNumber],
  [1700, 1231, exactNumber],
  [700, 1021, finite],
  [701, 1022, finite],
  [114, 199, parseJsonColumn],
  [3802, 3807, parseJsonColumn],
  [19, 1003, String],
  [1082, 1182, String],
  [1114, 1115, String],
  [1184, 1185, String],
  [1186, 1187, String],
];
const TEXT_ARRAY: number = 1009;

/** The driver's parser knows only commas, and some types, such as `box`, have another delimiter. */
function withCommas(text: string, delimiter: string): string {
  const mark = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const token = new RegExp(String.raw`"(?:[^"\\]|\\.)*"|[^{}"${mark}]+|${mark}`, "gs");
  return text.slice(text.indexOf("{")).replace(token, (found) => {
    if (found === delimiter) return ",";
    return found.startsWith('"') || found === "NULL" ? found : `"${found}"`;
  });
}

export function arrayParser(parse: Parse, delimiter = ","): Parse {
  const each = (item: unknown): unknown =>
    Array.isArray(item) ? item.map(each) : item === null ? null : parse(String(item));
  return (text) => each(pg.types.getTypeParser(TEXT_ARRAY)(delimiter === "," ? text : withCommas(text, delimiter)));
}

export const types = new pg.TypeOverrides();
for (const [id, arrayId, parse] of TYPES) {
  types.setTypeParser(id, parse);
  types.setTypeParser(arrayId, arrayParser(parse));
}
