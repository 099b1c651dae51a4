import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { UserError } from "../../util/errors.js";

export const STATE_KEY = "TOOLSHEET_STATE_KEY";
const SHORTEST_KEY = 32;
const [NONCE, TAG] = [12, 16];

let processKey: Buffer | undefined;

/** Encrypts what a client keeps for us between the rounds of a call, and ties it to that call. */
export class Seal {
  #key?: Buffer;

  constructor(private readonly secret?: string) {
    if (secret !== undefined && secret.length < SHORTEST_KEY) {
      throw new UserError(
        `${STATE_KEY} needs at least ${SHORTEST_KEY} characters. \`openssl rand -hex 32\` makes one.`,
      );
    }
  }

  /** Whether other processes can open what this one closes. */
  get isShared(): boolean {
    return this.secret !== undefined;
  }

  /** A key for another purpose, which other processes share. */
  sharedKey(purpose: string): Buffer | undefined {
    return this.secret === undefined ? undefined : Buffer.from(hkdfSync("sha256", this.secret, "", purpose, 32));
  }

  close(value: unknown, boundTo: string, lifetime: number): string {
    const nonce = randomBytes(NONCE);
    const cipher = createCipheriv("aes-256-gcm", this.#keyBytes(), nonce).setAAD(Buffer.from(boundTo));
    const body = [cipher.update(JSON.stringify([Date.now() + lifetime, value])), cipher.final()];
    return Buffer.concat([nonce, cipher.getAuthTag(), ...body]).toString("base64url");
  }

  /** Undefined if it was altered, has expired, or was closed for anything else. */
  open(sealed: string, boundTo: string): { value: unknown; expires: number } | undefined {
    try {
      const bytes = Buffer.from(sealed, "base64url");
      // The decoder skips what it does not know, so altered text could decode to the same bytes.
      if (bytes.toString("base64url") !== sealed) return undefined;
      const decipher = createDecipheriv("aes-256-gcm", this.#keyBytes(), bytes.subarray(0, NONCE), {
        authTagLength: TAG,
      });
      decipher.setAAD(Buffer.from(boundTo)).setAuthTag(bytes.subarray(NONCE, NONCE + TAG));
      const [expires, value] = JSON.parse(
        Buffer.concat([decipher.update(bytes.subarray(NONCE + TAG)), decipher.final()]).toString(),
      );
      return Date.now() < expires ? { value, expires } : undefined;
    } catch {
      return undefined;
    }
  }

  #keyBytes(): Buffer {
    processKey ??= randomBytes(32);
    this.#key ??= Buffer.from(hkdfSync("sha256", this.secret ?? processKey, "", "toolsheet question state", 32));
    return this.#key;
  }
}
