// How a message crosses to or from a child process. JSON is several times cheaper to write and read than V8's own
// format, so that is kept for the messages that JSON would change.

import { deserialize, serialize } from "node:v8";
import type { Dict } from "../../../util/json.js";

/** Whether JSON gives it back as it is, but for leaving out members that are undefined. */
function survivesJson(value: unknown): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== "object") return false;
  if (Array.isArray(value)) {
    for (const item of value) if (!survivesJson(item)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) {
    const member = (value as Dict)[key];
    if (member !== undefined && !survivesJson(member)) return false;
  }
  return true;
}

export type Packed<T> = { plain: T } | { base64: string };

export const pack = <T>(message: T): Packed<T> =>
  survivesJson(message) ? { plain: message } : { base64: serialize(message).toString("base64") };

export const unpack = <T>(packed: Packed<T>): T =>
  "plain" in packed ? packed.plain : deserialize(Buffer.from(packed.base64, "base64"));
