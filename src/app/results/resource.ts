import { NotFoundError, ToolError } from "../../api/errors.js";
import { type Dict, pick } from "../../util/json.js";
import { refuseUnflagged } from "../value/facts.js";
import { isContents } from "./blocks.js";
import { encode, plainOf, shownBody } from "./encode.js";
import type { MakePresenter } from "./presenter.js";

export const resourcePresenter: MakePresenter = ({ listing }, _limits, redactor) => {
  const meta = pick(listing, ["_meta"]);
  const declared = listing.mimeType as string | undefined;

  function fromContents(given: Dict): Dict {
    const result = plainOf(pick(given, ["contents", "_meta"]), redactor) as Dict & { contents: Dict[] };
    if (!result.contents.every(isContents))
      throw new ToolError('Each of a resource\'s contents needs "uri", and "text" or "blob".');
    return redactor.data({ ...result, contents: result.contents.map((item) => ({ ...meta, ...item })) }) as Dict;
  }

  return (value, uri) => {
    refuseUnflagged(value.body);
    if (value.kind === "result") return fromContents(value.body);
    const body = shownBody(value, redactor);
    if (body === null || body === undefined) throw new NotFoundError();
    const one = (mimeType: string, content: Dict) => ({ contents: [{ uri, mimeType, ...content, ...meta }] });
    const label = declared ?? (value.kind === "media" ? value.mimeType : undefined);
    if (typeof body === "string") return one(label ?? "text/plain", { text: redactor.text(body) });
    if (body instanceof Uint8Array)
      return one(label ?? "application/octet-stream", { blob: redactor.bytes(body).toString("base64") });
    // A list or an object is sent as JSON, so a declared type such as text/csv would mislead.
    const isMislabelled = typeof body === "object" && !/json/i.test(label ?? "");
    return one(isMislabelled || !label ? "application/json" : label, { text: encode(body, redactor) });
  };
};
