import querystring from "node:querystring";
import { isDeepStrictEqual } from "node:util";
import { isObject, parseJson, unique } from "../util/json.js";

export const REDACTED = "[redacted]";
/** Shorter encodings of a secret are ignored, because they would also match unrelated text. */
const SHORTEST_ENCODED = 8;
const KEPT_IN_SERIES = 4;
/** V8 refuses a pattern with a much longer text in it, and its error would quote the secret. */
const LONGEST_IN_PATTERN = 4096;

/**
 * The characters that the JSON writers of Python, Go, Gson and .NET write as \u escapes, though JSON does not require
 * it.
 */
const ESCAPED_SETS = [/[^\0-~]/g, /[<>&]/g, /[<>&=']/g, /[<>&'+`]|[^\0-~]/g];

function unicodeEscapes(json: string): string[] {
  const hex = (character: string) => character.charCodeAt(0).toString(16).padStart(4, "0");
  return ESCAPED_SETS.flatMap((set) => [
    json.replace(set, (character) => `\\u${hex(character)}`),
    json.replace(set, (character) => `\\u${hex(character).toUpperCase()}`),
  ]);
}

/** The password of a connection URL is a secret by itself too, because drivers' errors can show it alone. */
function passwordsIn(secret: string): string[] {
  const [, before = "", password, after = ""] = /^(\w+:\/\/[^/@:]*):([^/]+)@(.*)/.exec(secret) ?? [];
  if (!password) return [];
  // A password can also be a name, as in `postgres:postgres@`. Masking that word everywhere would damage results and
  // reveal the password.
  const isAlsoAName = `${before} ${after}`.split(/[:/@? ]/).includes(password);
  return isAlsoAName ? [`:${password}@`] : [password, querystring.unescape(password)];
}

/** The forms that a secret can take in output: plain, JSON-escaped, URL-encoded and base64. */
function spellings(secret: string): string[] {
  const escaped = JSON.stringify(secret).slice(1, -1);
  const bytes = Buffer.from(secret);
  // A secret's base64 depends on its offset in the encoded text, as in `user:secret`. For each offset, only the
  // characters that the secret alone determines are kept.
  const base64 = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  // Loggers split and indent multi-line text, so each line is also matched by itself.
  const lines = secret.split("\n").map((line) => line.trim());
  // `URL` leaves other characters unencoded in each of its parts.
  const url = Object.assign(new URL("http://a"), { password: secret, search: secret });
  const inUrl = [url.password, url.search.slice(1), encodeURI(bytes.toString())];
  return [
    secret,
    secret.trim(),
    escaped,
    JSON.stringify(escaped).slice(1, -1),
    escaped.replaceAll("/", "\\/"),
    // `console.log` doubles the backslashes in an object's text, and leaves its double quotes alone.
    secret.replaceAll("\\", "\\\\"),
    ...unicodeEscapes(escaped),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ "": secret }).toString().slice(1),
    ...[...inUrl, ...base64, bytes.toString("base64"), ...lines].filter((form) => form.length >= SHORTEST_ENCODED),
  ];
}

const longestFirst = (forms: string[]) =>
  unique(forms)
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);

const isLong = (form: string) => form.length > LONGEST_IN_PATTERN;

function patternOf(all: string[]): RegExp | undefined {
  const forms = all.filter((form) => !isLong(form));
  if (forms.length === 0) return undefined;
  return new RegExp(forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
}

/** Masks secrets in text, bytes and data, including their common encodings. */
export class Redactor {
  readonly #lasting = new Set<string>();
  /** The latest secrets of each series, oldest first, with their forms. */
  readonly #series = new Map<string, Map<string, string[]>>();
  /** The secrets that are JSON, parsed. One that a binding has parsed too is no longer in any one text. */
  readonly #structures: unknown[] = [];
  #forms: string[] = [];
  /** Those of them that no pattern has. */
  #long: string[] = [];
  /** The forms of all series. */
  #passing: string[] = [];
  #lastingPattern?: RegExp;
  #wholePattern?: RegExp;

  /** `mark` is what stands in a secret's place. */
  constructor(private readonly mark = REDACTED) {}

  /**
   * Secrets that replace each other, such as one client's access tokens, share a `series`. Only those that were added
   * last are kept, so that the cost stays flat.
   */
  add(secret: string, series?: string): void {
    if (series === undefined) {
      const { size } = this.#lasting;
      const parsed = /^\s*[[{]\s*[^\s\]}]/.test(secret) ? parseJson(secret) : undefined;
      const secrets = [secret, ...passwordsIn(secret), ...(parsed ? [JSON.stringify(parsed)] : [])];
      for (const form of secrets.flatMap(spellings)) this.#lasting.add(form);
      if (this.#lasting.size === size) return;
      if (parsed) this.#structures.push(parsed);
      this.#lastingPattern = patternOf(longestFirst([...this.#lasting]));
    } else {
      const latest = this.#series.get(series) ?? new Map<string, string[]>();
      const known = latest.get(secret);
      latest.delete(secret);
      this.#series.set(series, latest.set(secret, known ?? spellings(secret)));
      if (known) return;
      for (const old of [...latest.keys()].slice(0, -KEPT_IN_SERIES)) latest.delete(old);
    }
    this.#passing = unique([...this.#series.values()].flatMap((latest) => [...latest.values()].flat()));
    this.#forms = longestFirst([...this.#lasting, ...this.#passing]);
    this.#long = this.#forms.filter(isLong);
    this.#wholePattern = undefined;
  }

  /** Compiling a pattern of long tokens takes milliseconds, so that waits for a text that holds one. */
  #patternFor(text: string): RegExp | undefined {
    if (!this.#passing.some((form) => text.includes(form))) return this.#lastingPattern;
    this.#wholePattern ??= patternOf(this.#forms);
    return this.#wholePattern;
  }

  finds(text: string): boolean {
    const pattern = this.#patternFor(text);
    return (pattern !== undefined && text.search(pattern) >= 0) || this.#long.some((form) => text.includes(form));
  }

  get isEmpty(): boolean {
    return this.#forms.length === 0;
  }

  /** Whether a number, or some parsed JSON, is a secret as a whole. */
  isSecret(value: unknown): boolean {
    if (typeof value === "number") return this.#forms.includes(String(value));
    return this.#structures.some((secret) => isDeepStrictEqual(secret, value));
  }

  text(given: string): string {
    const text = this.#long.reduce((rest, form) => rest.replaceAll(form, this.mark), given);
    const pattern = this.#patternFor(text);
    return pattern ? text.replace(pattern, this.mark) : text;
  }

  bytes(bytes: Uint8Array): Buffer {
    let buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    for (const form of this.#forms) {
      if (!buffer.includes(form)) continue;
      buffer = Buffer.from(
        buffer.toString("latin1").replaceAll(Buffer.from(form).toString("latin1"), this.mark),
        "latin1",
      );
    }
    return buffer;
  }

  /** Masks secrets in plain JSON data. Base64 content is decoded and searched too. */
  data(value: unknown): unknown {
    if (this.isEmpty) return value;
    if (typeof value === "string") return this.text(value);
    if (this.isSecret(value)) return this.mark;
    if (Array.isArray(value)) return value.map((item) => this.data(item));
    if (!isObject(value)) return value;
    const binaryKey =
      "blob" in value && "uri" in value ? "blob" : value.type === "image" || value.type === "audio" ? "data" : "";
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) =>
        key === binaryKey && typeof item === "string" && /^[\w+/]*={0,2}$/.test(item)
          ? [key, this.bytes(Buffer.from(item, "base64")).toString("base64")]
          : [this.text(key), this.data(item)],
      ),
    );
  }
}
