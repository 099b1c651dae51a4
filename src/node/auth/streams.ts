// A stream of changes outlives the request that opened it, so its right to stay open is checked again.

import { isDeepStrictEqual } from "node:util";
import type { Caller } from "../../app/call.js";
import type { Manifest } from "../../manifest/types.js";
import { valueAt } from "../../util/json.js";

/** Claims that no entry refers to are left out, since an issuer's answer can hold one that counts down. */
export function hasSameRights({ entries }: Manifest, before?: Caller, now?: Caller): boolean {
  const paths = entries.flatMap(({ claims = [] }) => claims);
  const rightsOf = (caller?: Caller) =>
    caller && [caller.id, new Set(caller.scopes), paths.map((path) => valueAt(caller.claims, path))];
  return isDeepStrictEqual(rightsOf(before), rightsOf(now));
}

/** Asks before each piece of a stream, and ends it at the first no. Its keep-alive comments see to a quiet one. */
export function whileAllowed({ body, headers }: Response, isAllowed: () => Promise<boolean>): Response {
  const guard = new TransformStream<Uint8Array, Uint8Array>({
    async transform(chunk, controller) {
      if (await isAllowed().catch(() => false)) controller.enqueue(chunk);
      else controller.terminate();
    },
  });
  return new Response(body?.pipeThrough(guard), { headers });
}
