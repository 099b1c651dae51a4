// Turns an API's reply into a value or an error.

import { MIMEType } from "node:util";
import { NotFoundError, ToolError } from "../../api/errors.js";
import type { BindContext, Secrets } from "../../app/binding.js";
import { data, type Value } from "../../app/value/value.js";
import { fillText, parseTemplate, type Scope } from "../../manifest/template.js";
import { isCredentialName } from "../../util/credential-names.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, own, parseJson } from "../../util/json.js";
import { decode, encodingOf, Media } from "../../util/media.js";
import { parseExactJson } from "../../util/numbers.js";
import { clip, plural } from "../../util/text.js";
import { forAuthor, say } from "../../util/words.js";
import { quotaResetOf } from "./retry.js";
import type { Reply } from "./send.js";
import type { HttpSpec } from "./spec.js";

const [ERROR_BYTES_DECODED, ERROR_CHARACTERS_SHOWN] = [65_536, 1000];

export function typeOf({ headers }: Reply): { mimeType?: string; charset?: string } {
  const declared = headers.get("content-type") ?? "";
  if (!/^\s*[\w.+-]+\/[\w.+-]+\s*(;|$)/.test(declared)) return {};
  const { essence, params } = new MIMEType(declared);
  return { mimeType: essence, charset: params.get("charset") ?? undefined };
}

function retryNote(reply: Reply): string {
  if (reply.headers.has("retry-after")) return ` (Retry-After: ${reply.headers.get("retry-after")})`;
  const reset = quotaResetOf(reply);
  if (!reset) return "";
  const seconds = Math.max(0, Math.ceil((reset.getTime() - Date.now()) / 1000));
  return ` (the rate limit resets at ${reset.toISOString()}, in ${plural(seconds, "second")})`;
}

/** The start of what an API said, for an error to quote. Secrets go first, since the cut could split one. */
export const excerpt = (said: string, secrets: Secrets) => clip(secrets.text(said).trim(), ERROR_CHARACTERS_SHOWN);

export const excerptOfBody = (reply: Reply, secrets: Secrets) =>
  excerpt(decode(reply.bytes.subarray(0, ERROR_BYTES_DECODED), encodingOf(typeOf(reply).charset)), secrets);

/** The error for a status that is not accepted, in the API's own words. */
export function statusError(reply: Reply, secrets: Secrets): UpstreamError {
  const { status, statusText } = reply;
  const text = excerptOfBody(reply, secrets);
  const summary = `The API answered ${status}`;
  return new UpstreamError(`${summary} ${statusText}${retryNote(reply)}${text ? `: ${text}` : "."}`, { summary });
}

/** The error for a status that is not accepted, in the author's words if `errors` has any. */
export function failureOf(reply: Reply, { errors }: HttpSpec, { entry, secrets }: BindContext, scope: Scope): Error {
  const written = own(errors, String(reply.status));
  const message = written && fillText(parseTemplate(written), scope) + retryNote(reply);
  if (reply.status === 404 && entry.kind === "resource") return new NotFoundError(message ?? "The API answered 404.");
  return message ? new ToolError(message) : statusError(reply, secrets);
}

/** A credential that the API issues is not a secret that the redactor knows, so only its header's name can show it. */
export const publicHeaders = ({ headers }: Reply): Dict<string> =>
  Object.fromEntries([...headers].filter(([name]) => !isCredentialName(name)));

/** Whether the text opens as JSON does, and ends inside a string, a list or an object. */
function isCutJson(text: string): boolean {
  if (!/^\s*["[{]/.test(text)) return false;
  let [depth, isInString] = [0, false];
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') isInString = !isInString;
    else if (isInString) index += character === "\\" ? 1 : 0;
    else if (character === "{" || character === "[") depth++;
    else if (character === "}" || character === "]") depth--;
  }
  return isInString || depth > 0;
}

export function valueIn(reply: Reply): Value {
  const { mimeType, charset } = typeOf(reply);
  const media = Media.of(reply.bytes, mimeType, charset);
  if (!/[/+]json$/.test(media.mimeType)) return media;
  const text = typeof media.body === "string" ? media.body : undefined;
  const value = text === undefined ? undefined : parseJson(text, parseExactJson);
  if (value !== undefined) return data(value);
  // A body that ends with its connection has no length, so only its content can show that it was cut. Other text that
  // is wrongly labelled as JSON is passed on.
  if (isCutJson(text ?? reply.bytes.toString()))
    throw new UpstreamError("The API's answer was cut short, or is not JSON: it stops inside a value.");
  return text === undefined ? media : data(text);
}

/** The error for a body that stayed bytes, where data is needed. */
export function notTextError(reply: Reply): UpstreamError {
  const { mimeType = "with no type", charset = "UTF-8" } = typeOf(reply);
  const cause = `The API's answer (${mimeType}) is not text in ${clip(charset, 40)}, so it cannot be read as data.`;
  return new UpstreamError(
    say`${cause}${forAuthor(" Have the API declare its charset, or decode the bytes in a handler.")}`,
  );
}

export const isLabelledJson = (reply: Reply) => /[/+]json$/.test(typeOf(reply).mimeType ?? "");

/** Like `valueIn`, but text that holds a JSON list or object is data under any label, and other content is unwrapped. */
export function dataIn(reply: Reply): unknown {
  if (reply.bytes.length === 0) return null;
  const { kind, body } = valueIn(reply);
  return (
    (kind === "media" && typeof body === "string" && /^\s*[[{]/.test(body) && parseJson(body, parseExactJson)) || body
  );
}
