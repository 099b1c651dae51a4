import { isUtf8 } from "node:buffer";

const BINARY_TYPE = /^(image|audio|font)\/|^application\/(pdf|zip|gzip|octet-stream)/;

/** A label that the Encoding standard does not know counts as no label, which means UTF-8. */
export function decoderFor(charset?: string) {
  try {
    return new TextDecoder(charset);
  } catch {
    return new TextDecoder();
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
    const decoder = decoderFor(charset);
    const isText =
      (!BINARY_TYPE.test(mimeType ?? "") || mimeType === "image/svg+xml") &&
      (decoder.encoding !== "utf-8" || isUtf8(bytes)) &&
      (decoder.encoding.startsWith("utf-16") || !bytes.includes(0));
    if (!isText) return new Media(mimeType ?? "application/octet-stream", bytes);
    // The extension `.ts` is registered as a video format, so a TypeScript file arrives with a video type.
    return new Media(mimeType && !mimeType.startsWith("video/") ? mimeType : "text/plain", decoder.decode(bytes));
  }
}
