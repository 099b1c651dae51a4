// Answers `skills/list`, `skills/get` and `resources/directory/read`.

import { createHash } from "node:crypto";
import { posix } from "node:path";
import { type Call, mayUse, type Next } from "../../app/call.js";
import { type Catalog, cacheFor } from "../../app/catalog.js";
import type { ExtensionContext } from "../../app/extension.js";
import type { Failure } from "../../app/outcome.js";
import { listAnswer, startOfPage } from "../../app/paging.js";
import { encodePath, findIn, readIn } from "../../bindings/file/tree.js";
import type { Entry, Server } from "../../manifest/types.js";
import { stampOf } from "../../util/cache.js";
import { messageOf } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import { clip } from "../../util/text.js";
import { foldersAbove, isSkillFile, SCHEME, skillFileOf } from "./files.js";
import { readFrontmatter } from "./frontmatter.js";

/** Smaller than that of other lists, since each skill's files must be looked at. */
const PAGE_SIZE = 200;

export type SkillMethods = Record<"list" | "get" | "readDirectory", Next>;

interface File {
  entry: Entry;
  folder: string;
  file: string;
  /** What was found when the file was last read. */
  known?: { stamp: string; digest: string; size: number; frontmatter?: Dict };
}

/** The path that a request's URI names, however it is escaped. */
function pathIn({ params: { uri } }: Call): string {
  try {
    return typeof uri === "string" && uri.startsWith(SCHEME) ? decodeURIComponent(uri.slice(SCHEME.length)) : "";
  } catch {
    return "";
  }
}

function notServed(what: string, { params: { uri } }: Call): Failure {
  const message = typeof uri === "string" ? `There is no ${what} at ${clip(uri, 200)}.` : '"uri" must be a string.';
  return { failure: "invalid-input", message };
}

export function skillMethods(app: ExtensionContext, catalog: Catalog, server: Server): SkillMethods {
  const { manifest } = app;
  const files = catalog.sections.resources.flatMap((entry): File[] => {
    const found = skillFileOf(entry);
    return found ? [{ entry, ...found }] : [];
  });
  const skills = new Map(files.filter(({ file }) => isSkillFile(file)).map((skill) => [skill.file, skill]));
  /** By folder, the files in it at any depth. */
  const under = new Map<string, File[]>();
  for (const item of files) {
    for (const above of foldersAbove(item.file)) {
      if (!under.has(above)) under.set(above, []);
      under.get(above)?.push(item);
    }
  }

  const cacheOf = ({ requester }: Call) => cacheFor({ ttlMs: 0, cacheScope: "private", ...server.cache }, requester);

  /** A host checks what it reads against these, so they follow the disk, and cover the bytes with secrets masked. */
  async function factsOf(item: File): Promise<NonNullable<File["known"]>> {
    const { entry, folder, file } = item;
    const paths = entry.project?.manifest ?? manifest;
    const stamp = stampOf(findIn(paths, folder, file).real);
    if (item.known?.stamp === stamp) return item.known;
    const bytes = app.redactor.bytes(
      await readIn(paths, folder, file, entry.limits?.response ?? server.limits.response),
    );
    const read = isSkillFile(file) ? readFrontmatter(bytes, file, posix.basename(posix.dirname(file))) : undefined;
    const error = read?.diagnostics.find(({ severity }) => severity === "error");
    if (error) throw new Error(`${file}:${error.line}: ${error.message}`);
    const digest = `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
    item.known = { stamp, digest, size: bytes.length, frontmatter: read?.fields };
    return item.known;
  }

  /** A skill that has been broken since the load is left out, so that it does not hide the rest. */
  async function describe(skill: File): Promise<Dict | undefined> {
    try {
      const resources: Dict[] = [];
      for (const item of under.get(posix.dirname(skill.file)) ?? []) {
        const { digest, size } = await factsOf(item);
        resources.push({ uri: item.entry.listing.uri, digest, size });
      }
      return { uri: skill.entry.listing.uri, frontmatter: skill.known?.frontmatter, resources };
    } catch (error) {
      app.log(`the skill ${skill.entry.name} is not served: ${messageOf(error)}`);
      return undefined;
    }
  }

  return {
    async list(call) {
      const start = startOfPage(call);
      if (typeof start !== "number") return start;
      const visible = [...skills.values()].filter(({ entry }) => mayUse(entry, call.requester));
      const page: Dict[] = [];
      let [end, bytes] = [start, 0];
      for (const skill of visible.slice(start, start + PAGE_SIZE)) {
        const described = await describe(skill);
        bytes += described ? Buffer.byteLength(JSON.stringify(described)) + 1 : 0;
        if (page.length > 0 && bytes > server.limits.response) break;
        if (described) page.push(described);
        end++;
      }
      return {
        result: { skills: page, ...(end < visible.length && { nextCursor: `after-${end}` }) },
        cache: cacheOf(call),
      };
    },

    async get(call) {
      const found = skills.get(pathIn(call));
      if (!found || !mayUse(found.entry, call.requester)) return notServed("skill", call);
      const skill = await describe(found);
      if (skill) return { result: { skill }, cache: cacheOf(call) };
      return { failure: "failed", message: "This skill's files cannot be served. The cause is in the server's log." };
    },

    async readDirectory(call) {
      const path = pathIn(call);
      const children = new Map<string, Dict>();
      for (const { entry, file } of under.get(path) ?? []) {
        if (!mayUse(entry, call.requester)) continue;
        const [name = "", ...deeper] = file.slice(path.length + 1).split("/");
        const uri = SCHEME + encodePath(`${path}/${name}`);
        children.set(name, deeper.length > 0 ? { uri, name, mimeType: "inode/directory" } : entry.listing);
      }
      if (children.size === 0) return notServed("directory", call);
      const answer = listAnswer("resources", [...children.values()], call, server);
      return "result" in answer ? { ...answer, cache: cacheOf(call) } : answer;
    },
  };
}
