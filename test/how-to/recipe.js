import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { blocksOf, readDoc } from "../support/docs.js";
import { needs } from "../support/needs.js";
import { baseEnv, CHECKOUT, exec, project, toolsheet } from "../support/project.js";

/** A page of docs/how-to. `files` are the blocks that name their file in a comment at the top. */
export function recipe(name) {
  const page = readDoc(`docs/how-to/${name}.md`);
  const named = blocksOf(page, "\\w+").map((block) => [/^(?:#!.*\n)?(?:#|\/\/) (\S+)\n/.exec(block)?.[1], block]);
  return { page, files: Object.fromEntries(named.filter(([path]) => path)), scripts: blocksOf(page, "sh") };
}

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/**
 * Stands in for `npm install`, with the checkout's packages. toolsheet is copied, since Vite treats a linked package
 * as the project's own code.
 */
export function install(root, packages = []) {
  const modules = join(root, "node_modules");
  for (const name of ["dist", "package.json", "LICENSE"])
    cpSync(join(CHECKOUT, name), join(modules, "toolsheet", name), { recursive: true });
  link(join(CHECKOUT, "node_modules"), join(modules, "toolsheet/node_modules"));
  link("../toolsheet/dist/toolsheet.js", join(modules, ".bin/toolsheet"));
  for (const name of packages) link(join(CHECKOUT, "node_modules", name), join(modules, name));
  if (packages.includes("typescript")) link("../typescript/bin/tsc", join(modules, ".bin/tsc"));
  if (packages.includes("vitest")) link("../vitest/vitest.mjs", join(modules, ".bin/vitest"));
  return root;
}

/** The packages that the page's `npm install` commands name. */
export const packagesIn = (page) =>
  [...page.matchAll(/(?:^|Run `)npm install (?:--save-dev )?([^`\n]+)/gm)].flatMap(([, names]) =>
    names.split(" ").map((name) => name.replace(/(?<=.)@.*/, "")),
  );

/** The project that `toolsheet init hello` makes. */
export async function starter() {
  const folder = project();
  expect(await toolsheet(folder, ["init", "hello"])).toMatchObject({ status: 0 });
  return join(folder, "hello");
}

/** With these, npm reaches no registry. */
export const offlineEnv = () => ({
  ...baseEnv(),
  NO_COLOR: "1",
  npm_config_offline: "true",
  npm_config_update_notifier: "false",
});

/** Runs a script that must succeed, and gives its output. */
export async function run(cwd, script, env = offlineEnv()) {
  const { status, stdout, stderr } = await exec("sh", ["-ec", script], { cwd, env });
  expect(status, `${script}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/**
 * Runs the commands of a `console` block, and gives their exit statuses. Each must print what the block shows, where
 * `…` stands for any text.
 */
export async function replay(cwd, block, env = offlineEnv()) {
  const statuses = [];
  for (const step of block.split(/^\$ /m).slice(1)) {
    const [, command, shown] = /^(.*?[^\\])\n(.*)/s.exec(step);
    const { status, stdout } = await exec("sh", ["-c", `exec 2>&1; ${command}`], { cwd, env });
    const parts = shown.split("…").map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    expect(stdout, command).toMatch(new RegExp(`^${parts.join(".*")}$`, "s"));
    statuses.push(status);
  }
  return statuses;
}

const CONFINE = `
  for folder in "$1" "$2"; do mount --bind "$folder" "$folder"; mount -o remount,bind,ro "$folder"; done
  cd "$3"
  shift 3
  exec unshare --map-user=1000 --map-group=1000 "$@"`;

/**
 * A command line that runs `command` as process 1 and not as root, with `folder` and the checkout mounted read-only.
 * It starts in `cwd`, and ends when `unshare` is killed.
 */
export const confined = (folder, cwd, command) => [
  ...["unshare", "--map-root-user", "--mount", "--pid", "--kill-child"],
  ...["sh", "-ec", CONFINE, "sh", folder, CHECKOUT, cwd, ...command],
];

function canConfine() {
  const folder = project();
  const [command, ...args] = confined(folder, folder, ["sh", "-c", "! touch file"]);
  return spawnSync(command, args).status === 0;
}

export const confinedTest = () => needs(canConfine(), "Linux namespaces, with unshare and mount");
