import { findRoot } from "../manifest/files.js";
import { loadBase, loadContract } from "../tooling/diff/base.js";
import { type Change, diffManifests } from "../tooling/diff/index.js";
import { UsageError } from "../util/errors.js";
import { plural } from "../util/text.js";
import { type CommonOptions, report } from "./output.js";

function formatChange({ kind, name, path, message, breaking, weakens }: Change): string {
  const subject = kind === "server" ? kind : `${kind} ${name}`;
  return `${breaking ? "breaking" : weakens ? "weaker  " : "safe    "}  ${subject}: ${path && `${path}: `}${message}`;
}

export default async function diff(base: string, options: CommonOptions & { strict?: boolean }): Promise<number> {
  if (base === "" || base.startsWith("-")) {
    throw new UsageError(
      `"${base}" is not a base. Name a git ref or a folder; for a folder that opens with -, write ./ first.`,
    );
  }
  const root = findRoot(options.root);
  const after = await loadContract(root, root);
  const before = await loadBase(root, base);
  const changes = diffManifests(before, after);
  const breaking = changes.filter((change) => change.breaking).length;
  const weaker = changes.filter((change) => change.weakens).length;
  const ok = breaking === 0 && !(options.strict && weaker > 0);
  report(options, { ok, changes }, () => {
    if (changes.length === 0) return "No changes.";
    const note = before ? "" : ` ${base} has no manifest, so all is new.`;
    return `${changes.map(formatChange).join("\n")}\n\n${plural(changes.length, "change")}, ${breaking} breaking${weaker > 0 ? `, ${weaker} weaker` : ""}.${note}`;
  });
  return ok ? 0 : 1;
}
