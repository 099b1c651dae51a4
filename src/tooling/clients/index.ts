import type { Entry, Manifest } from "../../manifest/types.js";
import { walkWithPaths } from "../../schema/walk.js";
import { type Diagnostic, diagnostic, type Finding, formatPlace } from "../../util/diagnostic.js";
import { type Path, valueAt } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import { Locator } from "./locate.js";
import { inputOf, type Rule, type Violation } from "./rule.js";
import { RULES } from "./rules.js";

const IDS = RULES.map(({ id }) => id);

/** Returns a warning for each part of the listings that some client is known to reject or mangle. */
export function checkClients(manifest: Manifest): Diagnostic[] {
  const { root, server, entries } = manifest;
  const found = new Map<string, Diagnostic>();
  let locator: Locator | undefined;

  function warn(entry: Entry | undefined, path: Path, finding: Finding): void {
    locator ??= new Locator(root);
    const value = path[0] === "input" ? valueAt(entry?.listing.inputSchema, path.slice(1)) : undefined;
    // A manifest need not have a `server` section, and then its first entry stands in for one.
    const place =
      locator.find([...(entry ? [`${entry.kind}s`, entry.name] : ["server"]), ...path], value) ??
      (entry ?? entries[0])?.place;
    // A shared schema is reported once, however many tools use it.
    if (place) found.set(formatPlace(place) + finding.message, diagnostic(place, { ...finding, severity: "warning" }));
  }

  function apply({ id, clients, fix }: Rule, entry: Entry | undefined, violations: Violation[] = []): void {
    if (server.silence?.includes(id) || entry?.silence?.includes(id)) return;
    const hint = `${fix} To accept it, add \`silence: [${id}]\`.`;
    for (const { path, message } of violations)
      warn(entry, path, { code: id, message: `${clients.join(", ")}: ${message}`, hint });
  }

  for (const entry of [undefined, ...entries]) {
    for (const [index, id] of ((entry ?? server).silence ?? []).entries()) {
      const finding = { code: "unknown-rule", message: `there is no client rule "${id}"`, hint: suggest(id, IDS) };
      if (!IDS.includes(id)) warn(entry, ["silence", index], finding);
    }
  }
  const listed = entries.filter(({ internal }) => !internal);
  const tools = listed.filter(({ kind }) => kind === "tool");
  for (const rule of RULES) {
    apply(rule, undefined, rule.server?.({ ...manifest, entries: listed }));
    const firstOver = tools[rule.maxTools ?? tools.length];
    const message = `the limit is ${rule.maxTools} tools in all, and this server has ${tools.length}`;
    if (firstOver) apply(rule, firstOver, [{ path: [], message }]);
  }
  for (const tool of tools) {
    for (const rule of RULES) apply(rule, tool, rule.tool?.(tool.listing, server.info.name));
    walkWithPaths(inputOf(tool.listing), (node, at) => {
      const within = ({ path, message }: Violation) => ({ path: ["input", ...at, ...path], message });
      for (const rule of RULES) if (rule.schema) apply(rule, tool, rule.schema(node, at).map(within));
    });
  }
  return [...found.values()];
}
