// Finds where a source could never have the caller's token or header. It runs at each load, as `link.ts` does.

import { type Diagnostic, diagnostic } from "../util/diagnostic.js";
import { mapValues } from "../util/json.js";
import { requestHeadersOf } from "./request-headers.js";
import type { Syntax } from "./syntax.js";
import type { SourceTraits } from "./traits.js";
import { actionsOf, type Entry, type Manifest, toolsByName } from "./types.js";

/** The tools that lead from one entry to a source, and then the source. */
type Way = { through: string[]; source: string };

function wayFinder(entries: Entry[], sources: string[]): (entry: Entry) => Way | undefined {
  const tools = toolsByName(entries);
  const ways = new Map<Entry, Way | undefined>();
  return function wayFrom(entry): Way | undefined {
    if (ways.has(entry)) return ways.get(entry);
    // Set first, so that a loop of calls ends.
    ways.set(entry, undefined);
    for (const { traits, callee } of actionsOf(entry)) {
      const source = sources.find((name) => name === traits.source);
      const target = callee && tools.get(callee.tool);
      const rest = target && wayFrom(target);
      if (source !== undefined) ways.set(entry, { through: [], source });
      else if (target && rest) ways.set(entry, { ...rest, through: [target.name, ...rest.through] });
    }
    return ways.get(entry);
  };
}

/** What a source needs that only a request has, with the code and the subject of the diagnostic. */
function needOf(traits: SourceTraits): { code: string; what: string; subject: string } | undefined {
  if (traits.tradesToken) return { code: "bad-exchange", what: "trades the caller's token", subject: "That token" };
  const [header] = requestHeadersOf([traits]);
  return header
    ? { code: "bad-source", what: `sends the caller's header ${header}`, subject: "That header" }
    : undefined;
}

export function checkTrading(
  { sourceTraits, sourcePlaces, spareSources, auth, entries }: Manifest,
  syntax: Syntax,
): Diagnostic[] {
  const needs = mapValues(sourceTraits, needOf);
  if (Object.keys(needs).length === 0) return [];
  const trading = Object.entries(sourcePlaces).filter(([name]) => sourceTraits[name]?.tradesToken);
  const found = (auth?.issuer ? [] : trading.filter(([name]) => !spareSources?.includes(name))).map(([name, place]) =>
    diagnostic(place, {
      code: "bad-exchange",
      message: `the source "${name}" trades the caller's token, and no caller can have one`,
      hint: "Add `auth:` with `issuer` and `audience`. A key is never traded.",
    }),
  );
  const wayFrom = wayFinder(entries, Object.keys(needs));
  for (const entry of entries) {
    const key = syntax.extensions.find(({ backgroundKey = "" }) => entry.settings?.[backgroundKey])?.backgroundKey;
    const way = key && wayFrom(entry);
    const need = way && needs[way.source];
    if (!way || !need) continue;
    const through = way.through.length > 0 ? ` through ${way.through.join(" -> ")}` : "";
    found.push(
      diagnostic(entry.place, {
        code: need.code,
        message: `"${entry.name}" has \`${key}\`, and uses "${way.source}"${through}, which ${need.what}`,
        hint: `${need.subject} is never stored for later. Remove \`${key}\`, or use a source with the server's own credentials.`,
      }),
    );
  }
  return found;
}
