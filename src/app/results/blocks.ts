// The protocol's content blocks, as a handler writes them.

import { type Dict, isObject } from "../../util/json.js";
import { serverFault } from "../../util/words.js";
import { Fault } from "../fault.js";

const malformed = (detail: string) => new Fault(serverFault("The result is malformed.", detail));

const BLOCK_FIELDS: Dict<string[]> = {
  text: ["text"],
  image: ["data", "mimeType"],
  audio: ["data", "mimeType"],
  resource_link: ["uri", "name"],
  resource: [],
};

export function isContents(value: unknown): boolean {
  return isObject(value) && typeof value.uri === "string" && typeof (value.text ?? value.blob) === "string";
}

/** Whether a value is meant as a content block, even if it is malformed. */
export function looksLikeBlock(value: unknown): value is Dict {
  return isObject(value) && typeof value.type === "string" && Object.hasOwn(BLOCK_FIELDS, value.type);
}

/** Throws for a malformed block, which would make the client reject the whole result. */
export function assertBlock(block: unknown): void {
  if (!looksLikeBlock(block)) throw malformed("The handler returned content that is not a content block.");
  const missing = BLOCK_FIELDS[String(block.type)]?.find((field) => typeof block[field] !== "string");
  if (missing) throw malformed(`The handler returned a ${block.type} block whose "${missing}" is not a string.`);
  if (block.type === "resource" && !isContents(block.resource)) {
    throw malformed('The handler returned a resource block without "uri", and "text" or "blob".');
  }
  if (typeof block.data === "string" && !/^[A-Za-z0-9+/\r\n]*={0,2}\s*$/.test(block.data)) {
    throw malformed(`The handler returned a ${block.type} block whose "data" is not base64.`);
  }
}
