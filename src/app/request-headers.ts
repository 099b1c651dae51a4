import { createHash } from "node:crypto";
import { requestHeadersOf } from "../manifest/request-headers.js";
import type { Manifest } from "../manifest/types.js";
import { UserError } from "../util/errors.js";
import type { Dict } from "../util/json.js";
import { suggest } from "../util/text.js";

/**
 * Stands for a caller's header in what a source answers. The app's redactor knows this text, and never the header's
 * value, which a caller could choose so as to blank out other callers' text. So the place counts as hidden.
 */
export const ECHO_MARK = "[redacted:header]";

/** The headers of one request that sources may send on. They are private, so that storing or logging this takes none. */
export class RequestHeaders {
  readonly #values: Map<string, string>;
  readonly #signIn?: string;

  /** `signIn` is the token or key that the request came with. */
  constructor(
    values: [name: string, value: string][],
    signIn?: string,
    /** Set if they came over HTTP, and so from somebody who need not be the person who runs the server. */
    readonly isOverHttp = false,
  ) {
    const given = values.map(([name, value]) => [name.toLowerCase(), value.trim()] as const);
    this.#values = new Map(given.filter(([, value]) => value !== ""));
    this.#signIn = signIn;
  }

  /** Reads only the headers with these names. */
  static of(headers: Headers, names: string[]): RequestHeaders | undefined {
    if (names.length === 0) return undefined;
    const signIn = headers.get("authorization")?.replace(/^\S+ +/, "");
    return new RequestHeaders(
      names.map((name) => [name, headers.get(name) ?? ""]),
      signIn || undefined,
      true,
    );
  }

  /** For whoever runs the project, who is told of a name that no source reads. */
  static given(headers: Dict<string> | undefined, { sourceTraits }: Manifest): RequestHeaders | undefined {
    if (!headers) return undefined;
    const names = requestHeadersOf(Object.values(sourceTraits));
    const unknown = Object.keys(headers).find((name) => !names.includes(name.toLowerCase()));
    if (unknown === undefined) return new RequestHeaders(Object.entries(headers));
    const hint = suggest(unknown.toLowerCase(), names, "Refer to it in a source's `headers`.");
    throw new UserError(`No source reads the header ${unknown}. ${hint}`);
  }

  get(name: string): string | undefined {
    return this.#values.get(name);
  }

  /** Whether a text holds what the caller signed in with. */
  repeatsSignIn(text: string): boolean {
    if (this.#signIn === undefined) return false;
    const decoded = Buffer.from(text.replace(/^\S+ +/, ""), "base64").toString("latin1");
    return [text, decoded].some((each) => each.includes(this.#signIn ?? ""));
  }

  /** Tells these from another caller's, where nobody signs in. */
  get digest(): string {
    return createHash("sha256")
      .update(JSON.stringify([...this.#values]))
      .digest("base64");
  }
}
