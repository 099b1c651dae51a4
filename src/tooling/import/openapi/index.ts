import type { Manifest } from "../../../manifest/types.js";
import { UserError } from "../../../util/errors.js";
import { type Dict, mapValues } from "../../../util/json.js";
import { fileStem, type Imported, Names, toYaml } from "../imported.js";
import { BASE_FILE, baseText, recordOf } from "../update/base.js";
import { apiName, convert, namesFor, type Section } from "./convert.js";
import { copyPath, copyText } from "./copy.js";
import { type Filters, filterOperations, type Operation } from "./operations.js";

export interface OpenApiOptions extends Filters {
  url?: string;
}

/** Converts a document to a folder of manifests: one file for each tag, one for sources and one for shared schemas. */
export function importOpenApi(
  document: Dict,
  { url, tags, operations }: OpenApiOptions,
  existing?: Manifest,
  root = existing?.root,
): Imported {
  const tools = existing?.entries.filter(({ kind }) => kind === "tool").map(({ name }) => name) ?? [];
  const takenIn = (section: Section) => (section === "tools" ? tools : Object.keys(existing?.[section] ?? {}));
  const title = apiName(document);
  const api = new Names(takenIn("sources")).claim(title);
  const choose = (all: Operation[]) => filterOperations(all, { tags, operations });
  const copy = copyPath(api, root);
  const names = namesFor(takenIn);
  const { declarations, changed, skipped, ...made } = convert(document, { api, url, copy, names, choose });
  refuseRepeat(made.operations, `manifest/${fileStem(title)}/`, existing);

  const folder = `manifest/${fileStem(api)}`;
  const contents: Dict<Dict<Dict>> = {};
  for (const { stem, section, name, value } of declarations) {
    const file = `${folder}/${stem}.yaml`;
    contents[file] = { ...contents[file], [section]: { ...contents[file]?.[section], [name]: value } };
  }
  const hasUrl = url !== undefined;
  const records = declarations.map((each) => recordOf(each, hasUrl));
  const base = baseText({ api, title, hasUrl, filters: [{ tags, operations }], records });
  const files = {
    ...mapValues(contents, (data) => toYaml(data)),
    [`${folder}/${BASE_FILE}`]: base,
    [copy]: copyText(document, api),
  };
  return { files, tools: made.operations.length, changed, skipped };
}

/** Rejects a repeat of an earlier import, which would otherwise add every tool again under a new name. */
function refuseRepeat(operations: Operation[], folder: string, existing?: Manifest): void {
  const there = new Set(existing?.entries.filter(({ place }) => place.file.startsWith(folder)).map(({ name }) => name));
  if (operations.every(({ name }) => there.has(name)))
    throw new UserError(
      `Nothing was written, because ${folder} has these tools. Add --update to bring in changes, or use another --root.`,
    );
}
