// `fetch` forgives compressed data that stops early, and undici's stricter interceptor prints an experimental warning.
// This reads what `fetch` would, through zlib's defaults, which do not forgive it.

import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from "node:zlib";
import type { Dict } from "./json.js";

type Chunks = AsyncIterable<Uint8Array>;

/** The same limit as `fetch` has, which refuses an answer with more. */
const MAX_CODINGS = 5;

const DECODERS: Dict<(firstByte: number) => Transform> = {
  gzip: () => createGunzip(),
  "x-gzip": () => createGunzip(),
  br: () => createBrotliDecompress(),
  // Some servers leave out zlib's header, whose first byte ends in 8.
  deflate: (firstByte) => (firstByte % 16 === 8 ? createInflate() : createInflateRaw()),
  // Node 20 has no zstd, and Node 22 and 24 take half of a zstd stream for the whole.
  zstd() {
    throw new Error("it is compressed with zstd, which toolsheet does not accept");
  },
};

/** The codings in a Content-Encoding header, or none if `decompress` does not know them all. */
export function codingsIn(header: string): string[] {
  const codings = header.split(",").map((coding) => coding.trim().toLowerCase());
  return codings.length <= MAX_CODINGS && codings.every((coding) => Object.hasOwn(DECODERS, coding)) ? codings : [];
}

async function* decode(source: Chunks, coding: string): Chunks {
  const iterator = source[Symbol.asyncIterator]();
  const first = await iterator.next();
  // An empty body is whole, whatever its header says.
  if (first.done) return;
  async function* all() {
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  // An error reaches the reader through the decoder, which the pipeline destroys with it.
  yield* pipeline(all, DECODERS[coding]?.(first.value[0] ?? 0) as Transform, () => {});
}

/** Undoes the codings as the result is read. It fails if the compressed data stops before its end. */
export function decompress(body: Readable, codings: string[]): ReadableStream<Uint8Array> {
  const decoded = codings.reduceRight<Chunks>(decode, body)[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await decoded.next().catch((error) => {
        body.destroy();
        throw error;
      });
      if (done) controller.close();
      else controller.enqueue(value);
    },
    async cancel() {
      body.destroy();
      await decoded.return?.().catch(() => {});
    },
  });
}
