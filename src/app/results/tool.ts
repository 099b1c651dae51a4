import { propertiesOf, typesOf } from "../../schema/inspect.js";
import { valueChecker } from "../../schema/parser.js";
import type { SchemaObject } from "../../schema/walk.js";
import { worded } from "../../util/errors.js";
import { type Dict, isObject, omit, own, pick } from "../../util/json.js";
import { Media } from "../../util/media.js";
import type { Words } from "../../util/words.js";
import { say, serverFault } from "../../util/words.js";
import { refuseUnflagged } from "../value/facts.js";
import { dataOf } from "../value/value.js";
import { assertBlock } from "./blocks.js";
import { encode, plainOf, shownBody } from "./encode.js";
import { fittedJson } from "./fit.js";
import type { MakePresenter } from "./presenter.js";
import { shortenBlocks, tooLong } from "./shorten.js";

const textBlocks = (text: string) => [{ type: "text", text }];

/** Gives a function that throws if some data does not match a tool's `output`. */
export function outputChecker(name: Words, output: SchemaObject): (data: unknown) => void {
  const problemsOf = valueChecker(output);
  return (data) => {
    const problems = problemsOf(data);
    if (problems.length > 0)
      throw worded(Error, say`The result of ${name} does not match its output schema:\n- ${problems.join("\n- ")}`);
  };
}

export const toolPresenter: MakePresenter = (entry, limits, redactor) => {
  const { name, wrapsOutput, outputForClients: output = entry.output } = entry;
  const check = output && outputChecker(`"${name}"`, output);
  const truncated = output && own(propertiesOf(output), "truncated");
  const mayShorten = output && truncated !== undefined && typesOf(output, truncated)?.includes("boolean");

  function structured(body: unknown, noteCut?: () => void): { text: string; data: unknown } {
    const text = encode(body, redactor);
    const data: unknown = JSON.parse(text);
    check?.(data);
    if (wrapsOutput && text.length <= limits.result) return { text: `{"result":${text}}`, data: { result: data } };
    if (text.length <= limits.result) return { text, data };
    const shorter = mayShorten && isObject(data) ? fittedJson(data, limits.result) : undefined;
    const kept: unknown = shorter && JSON.parse(shorter);
    if (shorter === undefined || (output && valueChecker(output)(kept).length > 0))
      throw tooLong(text.length, limits.result);
    noteCut?.();
    return { text: shorter, data: kept };
  }

  function fromBlocks(given: Dict, noteCut?: () => void): Dict {
    const result = redactor.data(plainOf(pick(given, ["content", "isError", "_meta"]), redactor)) as Dict & {
      content: Dict[];
    };
    result.content.forEach(assertBlock);
    result.content = shortenBlocks(result.content, limits.result, noteCut).map((block) =>
      block.type === "image"
        ? { ...omit(block, ["data", "mimeType"]), ...binaryBlock(name, String(block.mimeType), String(block.data)) }
        : block,
    );
    if (result.isError || !(output || isObject(given.structuredContent))) return result;
    if (given.structuredContent === undefined) {
      throw worded(
        Error,
        serverFault(
          "The result lacks the data that the tool promises.",
          `"${name}" has an output schema, but its handler returned content with no structuredContent.`,
        ),
      );
    }
    const { text, data } = structured(given.structuredContent, noteCut);
    return {
      ...result,
      content: result.content.length > 0 ? result.content : textBlocks(text),
      structuredContent: data,
    };
  }

  return (value, _uri, noteCut) => {
    refuseUnflagged(value.body);
    if (value.kind === "result") return fromBlocks(value.body, noteCut);
    let body = shownBody(value, redactor);
    if (body instanceof Uint8Array && value.kind === "media" && (value.mimeType || !output)) {
      const media = value.mimeType ? new Media(value.mimeType, body) : Media.of(body);
      if (typeof media.body !== "string")
        return { content: [binaryBlock(name, media.mimeType, redactor.bytes(media.body).toString("base64"))] };
      body = media.body;
    }
    if (output) {
      const { text, data } = structured(dataOf(value), noteCut);
      return { content: textBlocks(text), structuredContent: data };
    }
    if (body === undefined) return { content: [] };
    if (typeof body === "string")
      return { content: shortenBlocks(textBlocks(redactor.text(body)), limits.result, noteCut) };
    const text = encode(body, redactor);
    if (text.length > limits.result) throw tooLong(text.length, limits.result);
    return { content: textBlocks(text) };
  };
};

/** Model APIs refuse a whole request that has an image of another type, so any other goes as a file. */
const SHOWN_IMAGE = /^image\/(png|jpeg|gif|webp)$/;

function binaryBlock(name: string, mimeType: string, data: string): Dict {
  const essence = mimeType
    .toLowerCase()
    .replace(/\s*;.*/s, "")
    .replace("image/jpg", "image/jpeg");
  if (SHOWN_IMAGE.test(essence)) return { type: "image", data, mimeType: essence };
  if (essence.startsWith("audio/")) return { type: "audio", data, mimeType };
  return { type: "resource", resource: { uri: `result://${name}`, mimeType, blob: data } };
}
