// Writes a position as a cursor, and reads it again. A cursor is a letter, then a tag and the encrypted position. The tag
// is an HMAC of the position and its call, and is also the cipher's IV, as in SIV (RFC 5297), which keeps a cursor short.

import { createCipheriv, createHmac, hkdfSync, timingSafeEqual } from "node:crypto";
import type { Start } from "../value/facts.js";
import { CHECK_LENGTH } from "./start.js";

/** Where a result goes on. */
export interface Position {
  /** A digest of the path to the list or text that is given in parts. */
  part: number;
  /** Where its source is read from. By default, that is the beginning. */
  start?: Start;
  /** How much of the list or text, as it is read from there, has been given. */
  skip: number;
  /** How much has been given of the JSON of what comes next, if that is too long for one result. */
  characters: number;
  /** A digest of the last thing that was given. */
  check?: string;
}

/** Most cursors hold only counts, and a digest of what their caller has seen. They need no secret, and work anywhere. */
const [PUBLIC, PRIVATE] = ["c", "s"];
const TAG = 10;
const [HAS_CHECK, HAS_START, IS_REPEAT, HAS_SOURCE_CHECK, HAS_LINK] = [1, 2, 4, 8, 16];

/** A link must not be forged into another request, and a source's item may have fields that the caller does not get. */
const isPrivate = ({ start }: Position) => start?.link !== undefined || start?.check !== undefined;

/** Seven bits to a byte, lowest first. */
const varint = (number: number): number[] =>
  number < 128 ? [number] : [128 + (number % 128), ...varint(Math.floor(number / 128))];

function toBytes({ part, start, skip, characters, check }: Position): Buffer {
  const flags =
    (check ? HAS_CHECK : 0) |
    (start ? HAS_START : 0) |
    (start?.isRepeat ? IS_REPEAT : 0) |
    (start?.check ? HAS_SOURCE_CHECK : 0) |
    (start?.link === undefined ? 0 : HAS_LINK);
  const source = start ? [start.drop, start.page ?? 0, start.steps.length, ...start.steps] : [];
  return Buffer.concat([
    Buffer.from([flags, part, skip, characters, ...source].flatMap(varint)),
    Buffer.from((check ?? "") + (start?.check ?? ""), "hex"),
    Buffer.from(start?.link ?? ""),
  ]);
}

/** Throws if the bytes end early. */
function fromBytes(bytes: Buffer): Position {
  let at = 0;
  function number(): number {
    const byte = bytes.readUInt8(at++);
    const value = byte < 128 ? byte : byte - 128 + 128 * number();
    if (!Number.isSafeInteger(value)) throw new RangeError("The number is too large.");
    return value;
  }
  const numbers = (count: number): number[] => (count === 0 ? [] : [number(), ...numbers(count - 1)]);
  function checkIf(isThere: number): string | undefined {
    if (!isThere) return undefined;
    at += CHECK_LENGTH / 2;
    return bytes.toString("hex", at - CHECK_LENGTH / 2, at);
  }
  const [flags, part, skip, characters] = [number(), number(), number(), number()];
  const source = flags & HAS_START ? { drop: number(), page: number(), steps: numbers(number()) } : undefined;
  const check = checkIf(flags & HAS_CHECK);
  const start = source && {
    ...source,
    isRepeat: Boolean(flags & IS_REPEAT),
    check: checkIf(flags & HAS_SOURCE_CHECK),
    link: flags & HAS_LINK ? bytes.toString("utf8", at) : undefined,
  };
  return { part, start, skip, characters, check };
}

/** `boundTo` names the call. `secret` is asked for only if a cursor needs it. */
export function cursorCodec(boundTo: string, secret: () => Uint8Array) {
  function keysFor(letter: string) {
    const keys = Buffer.from(hkdfSync("sha256", letter === PRIVATE ? secret() : letter, "", "toolsheet cursor", 64));
    return {
      tagOf: (bytes: Buffer) =>
        createHmac("sha256", keys.subarray(32)).update(`${boundTo}\0`).update(bytes).digest().subarray(0, TAG),
      // In counter mode, decrypting is the same as encrypting.
      crypt: (bytes: Buffer, tag: Buffer) =>
        createCipheriv("aes-256-ctr", keys.subarray(0, 32), Buffer.concat([tag], 16)).update(bytes),
    };
  }

  return {
    write(position: Position): string {
      const letter = isPrivate(position) ? PRIVATE : PUBLIC;
      const [{ tagOf, crypt }, bytes] = [keysFor(letter), toBytes(position)];
      const tag = tagOf(bytes);
      return letter + Buffer.concat([tag, crypt(bytes, tag)]).toString("base64url");
    },

    /** Undefined if it was altered, or written for another call. */
    read(cursor: string): Position | undefined {
      const [letter, all] = [cursor.slice(0, 1), Buffer.from(cursor.slice(1), "base64url")];
      // The decoder skips what it does not know, so altered text could decode to the same bytes.
      if (![PUBLIC, PRIVATE].includes(letter) || letter + all.toString("base64url") !== cursor || all.length <= TAG)
        return undefined;
      const [{ tagOf, crypt }, tag] = [keysFor(letter), all.subarray(0, TAG)];
      const bytes = crypt(all.subarray(TAG), tag);
      if (!timingSafeEqual(tag, tagOf(bytes))) return undefined;
      try {
        const position = fromBytes(bytes);
        return isPrivate(position) === (letter === PRIVATE) ? position : undefined;
      } catch {
        // Anyone can make the tag of a public cursor.
        return undefined;
      }
    },
  };
}
