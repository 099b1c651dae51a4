import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { MANIFEST_FOLDER } from "../../manifest/files.js";
import { RECORD_FILE } from "../../manifest/infer/record.js";
import { messageOf, UserError } from "../../util/errors.js";
import { relativePath } from "../../util/paths.js";

function git(root: string, args: string[], input?: string) {
  return spawnSync("git", args, { cwd: root, input, maxBuffer: 2 ** 30 });
}

function read(root: string, args: string[], input?: string): Buffer {
  const { status, stdout, stderr, error } = git(root, args, input);
  if (status !== 0) throw new UserError(`git ${args[0]} failed: ${error ? messageOf(error) : String(stderr).trim()}`);
  return stdout;
}

/** A git tree, and a folder of its repository in which to run git. */
export interface Revision {
  cwd: string;
  tree: string;
}

/** The path from the top of the repository to a folder, which need not exist any more. */
function prefixOf(cwd: string, folder: string): string {
  const prefix = String(read(cwd, ["rev-parse", "--show-prefix"])).replace(/\n$/, "");
  return posix.join(prefix, relativePath(cwd, folder), "/").replace(/^\.?\/$/, "");
}

function write(file: string, content: Buffer): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}

/** The id of the tree that `ref` names, or the reason why it names none. */
export function resolveRef(root: string, ref: string): { id: string } | { fault: string } {
  if (ref.startsWith("-")) return { fault: 'a ref cannot open with "-"' };
  const { status, stdout, stderr, error } = git(root, ["rev-parse", "--verify", "--quiet", `${ref}^{tree}`]);
  if (error) return { fault: `git could not be run: ${messageOf(error)}` };
  const id = String(stdout).trim();
  if (status === 0 && /^[0-9a-f]+$/.test(id)) return { id };
  return { fault: String(stderr).trim() || "git knows no such ref; a shallow clone may need to fetch it" };
}

/** Reads the objects at these paths of a tree in one run of git, following symbolic links. */
function objectsAt(root: string, tree: string, paths: string[]) {
  const output = read(
    root,
    ["cat-file", "--batch", "--follow-symlinks"],
    paths.map((path) => `${tree}:${path}\n`).join(""),
  );
  let offset = 0;
  return paths.map((path) => {
    const end = output.indexOf("\n", offset);
    const header = output.toString("utf8", offset, end);
    offset = end + 1;
    if (header.endsWith(" missing")) return { path, id: "", type: "missing", content: Buffer.alloc(0) };
    const words = header.split(" ");
    const content = output.subarray(offset, offset + Number(words.at(-1)));
    offset += content.length + 1;
    return { path, id: words[0] ?? "", type: words.at(-2), content };
  });
}

/** Copies the files in a folder of `root`, as they are in a git tree. A link becomes the file that it leads to. */
export function copyFolder({ cwd, tree }: Revision, root: string, folder: string, target: string): void {
  const prefix = prefixOf(cwd, root);
  const list = ["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", "--full-tree", tree];
  const paths = String(read(cwd, [...list, "--", posix.join(prefix, folder)]))
    .split("\0")
    .filter((path) => path && !/(^|[/\\])\.\.([/\\]|$)|\n/.test(path));
  for (const { path, type, content } of objectsAt(cwd, tree, paths))
    if (type === "blob") write(join(target, path.slice(prefix.length)), content);
}

/** Copies the manifest of `root`, as it is in a git tree, to `target`. The working tree is not read. */
export function copyManifest({ cwd, tree }: Revision, root: string, target: string): void {
  const prefix = prefixOf(cwd, root);
  const seen = new Set<string>();
  mkdirSync(join(target, MANIFEST_FOLDER), { recursive: true });
  if (prefix.startsWith("../")) return;
  for (let paths = [prefix + MANIFEST_FOLDER]; paths.length > 0; ) {
    paths = objectsAt(cwd, tree, paths).flatMap(({ path, id, type, content }) => {
      if (type === "symlink") {
        throw new UserError(`${path} links outside the repository. Compare with a copy of the project's folder.`);
      }
      if (type === "blob" && (/\.ya?ml$/i.test(path) || path === prefix + RECORD_FILE))
        write(join(target, path.slice(prefix.length)), content);
      if (type !== "tree" || seen.has(id)) return [];
      seen.add(id);
      return String(read(cwd, ["ls-tree", "-r", "-z", "--name-only", "--full-tree", id]))
        .split("\0")
        .filter((name) => name && !/(^|[/\\])\.|\n/.test(name))
        .map((name) => `${path}/${name}`);
    });
  }
}
