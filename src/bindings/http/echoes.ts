// Takes a caller's own credential out of what a source answers them, before anything else sees the answer. So it reaches
// no handler, result, log or journal, and no other caller's text is ever searched for it.

import { SHORTEST_SECRET } from "../../app/caller-headers.js";
import { Redactor } from "../../app/redact.js";
import { ECHO_MARK } from "../../app/request-headers.js";
import { jsonIn } from "../../app/value/mask.js";
import { UpstreamError } from "../../util/errors.js";
import { isObject, objectOf } from "../../util/json.js";
import { Media } from "../../util/media.js";
import { LongNumber } from "../../util/numbers.js";
import { typeOf } from "./reply.js";
import type { Reply } from "./send.js";

/** A string, with the colon that makes it a key, or else a number. */
const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[-\d][\d.eE+-]*/g;

/** An API may repeat the credential without its scheme, or the password of a Basic login. */
function partsOf(secret: string): string[] {
  const [, scheme = "", rest = ""] = /^([a-z-]+) +(\S.*)/i.exec(secret) ?? [];
  const login = /^basic$/i.test(scheme) ? Buffer.from(rest, "base64").toString() : "";
  const parts = [secret, rest, login.slice(login.indexOf(":") + 1)];
  return parts.filter((part) => part.length >= SHORTEST_SECRET && !/[^ -~]/.test(part));
}

/**
 * The caller chooses the text that is looked for. So only values change, and never the keys or the syntax of JSON, by
 * which a mask finds its fields.
 */
export class Echoes {
  readonly redactor = new Redactor(ECHO_MARK);

  private constructor(secrets: string[]) {
    // A series compiles no pattern until a text holds the secret.
    for (const secret of secrets.flatMap(partsOf)) this.redactor.add(secret, secret);
  }

  static of(secrets: string[] = []): Echoes | undefined {
    return secrets.length > 0 ? new Echoes(secrets) : undefined;
  }

  text(text: string): string {
    // JSON can write any character as an escape.
    if (!text.includes("\\u") && !this.redactor.finds(text)) return text;
    if (jsonIn(text) !== undefined) return text.replace(JSON_TOKEN, (...match) => this.#token(...match));
    return /[\r\n]/.test(text) ? text.replace(/[^\r\n]+/g, (line) => this.text(line)) : this.redactor.text(text);
  }

  data(value: unknown): unknown {
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number" || value instanceof LongNumber)
      return this.redactor.finds(String(value)) ? ECHO_MARK : value;
    if (Array.isArray(value)) return value.map((item) => this.data(item));
    if (!isObject(value)) return value;
    return objectOf(Object.entries(value).map(([key, member]) => [this.#key(key), this.data(member)]));
  }

  reply(reply: Reply): Reply {
    const { redactor } = this;
    const kept = [...reply.headers].filter(([name]) => !redactor.finds(name));
    const headers = new Headers(kept.map(([name, value]): [string, string] => [name, redactor.text(value)]));
    const head = {
      ...reply,
      headers,
      statusText: redactor.text(reply.statusText),
      url: reply.url && redactor.text(reply.url),
    };
    const { mimeType, charset } = typeOf(reply);
    const { body } = Media.of(reply.bytes, undefined, charset);
    const text = typeof body === "string" ? body : reply.bytes.toString("latin1");
    const cleaned = this.text(text);
    if (cleaned === text) return head;
    if (typeof body !== "string") return { ...head, bytes: Buffer.from(cleaned, "latin1") };
    if (charset) headers.set("content-type", `${mimeType}; charset=utf-8`);
    return { ...head, bytes: Buffer.from(cleaned) };
  }

  #token(token: string, quoted?: string, colon?: string, ..._: unknown[]): string {
    if (quoted === undefined) return this.redactor.finds(token) ? `"${ECHO_MARK}"` : token;
    const text: string = JSON.parse(quoted);
    const cleaned = colon ? this.#key(text) : this.text(text);
    return cleaned === text ? token : JSON.stringify(cleaned);
  }

  #key(key: string): string {
    if (!this.redactor.finds(key)) return key;
    const summary = "The answer is withheld, because the name of a field in it holds a header that the caller sent";
    throw new UpstreamError(`${summary}.`, { summary });
  }
}
