// Gives findings their lines. A manifest keeps no positions, so a file with a finding is parsed again.

import { type Diagnostic, diagnostic, type Report } from "../../util/diagnostic.js";
import { valueAt } from "../../util/json.js";
import { memoize } from "../../util/memoize.js";
import type { Syntax } from "../syntax.js";
import type { Entry } from "../types.js";

export class Findings {
  readonly #found: [Entry, ...Parameters<Report>][] = [];

  /** Its paths are relative to the entry. */
  reportFor(entry: Entry): Report {
    return (path, finding) => void this.#found.push([entry, path, finding]);
  }

  async locate(root: string, syntax: Syntax): Promise<Diagnostic[]> {
    if (this.#found.length === 0) return [];
    const [{ parseFile }, { manifestFormat }] = await Promise.all([import("../parse.js"), import("../format.js")]);
    const format = manifestFormat(syntax);
    const parse = memoize((file: string) => parseFile(root, file, format));
    const located = this.#found.flatMap(([{ kind, name, place }, path, finding]) => {
      const { documents, diagnostics } = parse(place.file);
      const count = diagnostics.length;
      documents.find(({ data }) => valueAt(data, [`${kind}s`, name]))?.report([`${kind}s`, name, ...path], finding);
      return diagnostics.length > count ? diagnostics.splice(count) : diagnostic(place, finding);
    });
    return [...new Map(located.map((each) => [JSON.stringify(each), each])).values()];
  }
}
