import { referencesIn } from "../../manifest/template.js";
import type { Manifest } from "../../manifest/types.js";
import { UserError } from "../../util/errors.js";
import { type Dict, own, unique } from "../../util/json.js";
import { fileStem, type Imported, Names, toYaml } from "./imported.js";
import { defaultsFor, toEntry, toolNames } from "./tools.js";

/** The variables that a source refers to. */
function variablesIn(source: object): string[] {
  return unique(referencesIn(source).map(({ path: [, name = ""] }) => name));
}

/** Turns a live server's tools into one manifest file, in which each tool forwards its calls to that server. */
export function importMcp(tools: Dict[], wantedName: string, mcp: object, existing?: Manifest): Imported {
  if (tools.length === 0) throw new UserError("That server lists no tools.");
  const source = new Names(Object.keys(existing?.sources ?? {})).claim(fileStem(wantedName).replace(/^(?=\d)/, "s"));
  const names = toolNames(existing);
  const changed: string[] = [];
  const entries = tools.map((tool) => {
    const { name, entry } = toEntry(tool, names, changed);
    return [name, { ...entry, mcp: { source, tool: tool.name } }];
  });
  const undeclared = variablesIn(mcp).filter((name) => !own(existing?.env, name));
  const env =
    undeclared.length > 0 ? Object.fromEntries(undeclared.map((name) => [name, { secret: true }])) : undefined;
  const text = toYaml({
    env,
    sources: { [source]: { mcp } },
    defaults: defaultsFor(tools),
    tools: Object.fromEntries(entries),
  });
  return { files: { [`manifest/${source}.yaml`]: text }, tools: tools.length, changed, skipped: [] };
}
