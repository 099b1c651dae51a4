const BINARY_TYPE = /^(image|audio|font)\/|^application\/(pdf|zip|gzip|octet-stream)/;

/** A label that the Encoding standard does not know counts as no label, which means UTF-8. */
export function encodingOf(charset?: string): string {
  try {
    return new TextDecoder(charset).encoding;
  } catch {
    return "utf-8";
  }
}

/** Decodes as a stream, because Node's shortcut for whole texts reads windows-1252 as Latin-1 (nodejs/node#56542). */
export function decode(bytes: Uint8Array, encoding: string, options?: { fatal: boolean }): string {
  const decoder = new TextDecoder(encoding, options);
  return decoder.decode(bytes, { stream: encoding !== "utf-8" }) + decoder.decode();
}

/** Undefined unless the bytes are text in that encoding. */
function textIn(bytes: Uint8Array, encoding: string): string | undefined {
  try {
    const text = decode(bytes, encoding, { fatal: true });
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

/** Text or bytes together with their media type, as a binding returns them. */
export class Media {
  readonly kind = "media";

  constructor(
    readonly mimeType: string,
    readonly body: string | Uint8Array,
  ) {}

  /**
   * Decodes the bytes if both the media type and the content are text. Anything else stays bytes, to avoid garbling it.
   */
  static of(bytes: Uint8Array, mimeType?: string, charset?: string): Media {
    const isBinary = BINARY_TYPE.test(mimeType ?? "") && mimeType !== "image/svg+xml";
    const text = isBinary ? undefined : textIn(bytes, encodingOf(charset));
    if (text === undefined) return new Media(mimeType ?? "application/octet-stream", bytes);
    // The extension `.ts` is registered as a video format, so a TypeScript file arrives with a video type.
    return new Media(mimeType && !mimeType.startsWith("video/") ? mimeType : "text/plain", text);
  }
}
