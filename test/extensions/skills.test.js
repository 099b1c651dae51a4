import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, test } from "vitest";
import { connectForTest, connectHttp, ERAS, httpForTest, MODERN, Wire } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { diagnosticsOf, exec, project, toolsheet, write } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const ID = "io.modelcontextprotocol/skills";
const skill = (name, more = "") => `---\nname: ${name}\ndescription: About ${name}.\n${more}---\n\nDo it.\n`;
const withSkills = (files, manifest) => project({ "manifest/a.yaml": { skills: "skills/", ...manifest }, ...files });
const uriOf = ({ uri }) => uri;
const listed = async (wire) => (await wire.request("skills/list")).result.skills;

const FILES = {
  "skills/README.md": "In no skill.",
  "skills/refunds/SKILL.md": `\ufeff${skill("refunds", 'metadata:\n  version: "1.10"\nx-tags: [a, 2]\n').replaceAll("\n", "\r\n")}`,
  "skills/refunds/assets/logo.png": Buffer.from("89504e4700ff", "hex"),
  "skills/refunds/assets/old.csv": Buffer.from("caf\xe9", "latin1"),
  "skills/refunds/notes/50% é #1?.md": "\ufeffHalf.\r\n",
  "skills/refunds/partial/SKILL.md": skill("partial"),
  "skills/team/triage/SKILL.md": skill("triage"),
};

describe.each(["stdio", "HTTP"])("the official skills client, over %s", (transport) => {
  const open = async (root) =>
    new SkillsClient(
      await (transport === "HTTP" ? connectHttp(MODERN, (await httpForTest(root)).url) : connectForTest(MODERN, root)),
    );

  test("verifies every file of every skill, as people saved it", async () => {
    const root = withSkills(FILES);
    const client = await open(root);
    const { skills } = await client.list();
    expect(skills.map(({ uri, resources }) => [uri, resources.length])).toEqual([
      ["skill://refunds/SKILL.md", 5],
      ["skill://refunds/partial/SKILL.md", 1],
      ["skill://team/triage/SKILL.md", 1],
    ]);
    expect(skills[0].frontmatter).toEqual({
      name: "refunds",
      description: "About refunds.",
      metadata: { version: "1.10" },
      "x-tags": ["a", 2],
    });
    for (const entry of skills) {
      expect((await client.get(entry.uri)).skill).toEqual(entry);
      for (const { uri, digest } of entry.resources) {
        const onDisk = readFileSync(join(root, "skills", decodeURIComponent(uri.slice("skill://".length))));
        const { bytes, verified } = await client.read(entry, uri);
        expect([Buffer.from(bytes), verified]).toEqual([onDisk, true]);
        expect(digest).toBe(`sha256:${createHash("sha256").update(onDisk).digest("hex")}`);
      }
    }
  });
});

describe.each(ERAS)("the official client of %s", (era) => {
  test("reads skills as resources, but nothing hidden, outside or in no skill", async () => {
    const root = withSkills({
      ".env": "KEY=private",
      "skills/README.md": "private",
      "skills/.draft/SKILL.md": skill("draft"),
      "skills/a/SKILL.md": skill("a"),
      "skills/a/.git/config": "private",
      "skills/a/é.md": "open",
      "skills/a/swapped.md": "open",
      "skills/shared/terms.md": "open",
    });
    const links = { "env.md": "../../.env", git: ".git", terms: "../shared" };
    for (const [path, target] of Object.entries(links)) symlinkSync(target, join(root, "skills/a", path));
    expect((await diagnosticsOf(root)).map(({ severity, message }) => `${severity}: ${message}`)).toEqual([
      "warning: the link skills/a/env.md is not served",
      "warning: the link skills/a/git is not served",
    ]);
    const client = await connectForTest(era, root);
    const { resources } = await client.listResources();
    expect(resources.map(uriOf)).toEqual(
      ["SKILL.md", "swapped.md", "terms/terms.md", "%C3%A9.md"].map((path) => `skill://a/${path}`),
    );
    expect(resources[0]).toMatchObject({ name: "a", description: "About a.", mimeType: "text/markdown" });
    for (const uri of ["skill://a/é.md", "skill://a/%c3%a9.md", "skill://a/terms/terms.md"])
      expect((await client.readResource({ uri })).contents[0].text).toBe("open");

    rmSync(join(root, "skills/a/swapped.md"));
    symlinkSync("../../.env", join(root, "skills/a/swapped.md"));
    const paths =
      "README.md .draft/SKILL.md a/.git/config a/%2Egit/config a/git/config a/env.md a/../README.md a/swapped.md";
    for (const path of paths.split(" "))
      await expect(client.readResource({ uri: `skill://${path}` }), path).rejects.toThrow("not found");
  });

  test("meets the server's scopes, middleware and rate limit", async () => {
    const env = { A: "the-key-of-caller-a", B: "the-key-of-caller-b" };
    const root = withSkills(
      {
        ...FILES,
        "guard.js":
          'export default (call, next) => { if (call.name.endsWith(".png")) throw new Error("No images."); return next(call); };',
      },
      {
        env: { A: { secret: true }, B: { secret: true } },
        auth: {
          keys: { a: { key: "${env.A}", scopes: ["read", "skills"] }, b: { key: "${env.B}", scopes: ["skills"] } },
        },
        server: { scopes: ["read"], middleware: ["guard.js"], rateLimit: "2/h" },
        defaults: { scopes: ["skills"] },
      },
    );
    const { url } = await httpForTest(root, { env });
    const as = (key) => connectHttp(era, url, { headers: { authorization: `Bearer ${key}` } });
    const [a, b, uri] = [await as(env.A), await as(env.B), "skill://refunds/SKILL.md"];
    const ask = (client, method, params = {}) => client.request({ method, params }, ResultSchema);

    expect([(await b.listResources()).resources, (await ask(b, "skills/list")).skills]).toEqual([[], []]);
    await expect(b.readResource({ uri })).rejects.toThrow(/scope/i);
    await expect(ask(b, "skills/get", { uri })).rejects.toThrow("no skill");
    await expect(ask(b, "resources/directory/read", { uri: "skill://refunds" })).rejects.toThrow("no directory");

    expect((await ask(a, "skills/list")).skills).toHaveLength(3);
    await expect(a.readResource({ uri: "skill://refunds/assets/logo.png" })).rejects.toThrow("No images.");
    expect((await a.readResource({ uri })).contents[0].text).toContain("Do it.");
    await expect(a.readResource({ uri: "skill://team/triage/SKILL.md" })).rejects.toThrow("This server allows");
  });

  test("is offered the extension only by a server with skills", async () => {
    const offered = async (root) => (await connectForTest(era, root)).getServerCapabilities().extensions?.[ID];
    expect(await offered(withSkills(FILES))).toEqual({ directoryRead: true });
    expect(await offered(project({ "manifest/a.yaml": {} }))).toBeUndefined();
  });
});

test("a directory gives its direct children, and anything else is invalid params", async () => {
  const wire = await Wire.open(MODERN, withSkills(FILES));
  const children = async (uri) =>
    (await wire.request("resources/directory/read", { uri })).result.resources.map((item) => [item.uri, item.mimeType]);
  expect(await children("skill://refunds")).toEqual([
    ["skill://refunds/SKILL.md", "text/markdown"],
    ...["assets", "notes", "partial"].map((name) => [`skill://refunds/${name}`, "inode/directory"]),
  ]);
  expect(await children("skill://team")).toEqual([["skill://team/triage", "inode/directory"]]);
  for (const method of ["resources/directory/read", "skills/get"])
    for (const uri of [
      "skill://refunds/assets/logo.png",
      "skill://none/SKILL.md",
      "skill://",
      "skill://%",
      7,
      undefined,
    ])
      expect((await wire.request(method, { uri })).error.code, `${method} ${uri}`).toBe(-32602);
  expect((await wire.request("skills/list", { cursor: "x" })).error.code).toBe(-32602);
});

test("many skills come in whole entries, over pages under limits.response", async () => {
  const names = Array.from({ length: 250 }, (_, index) => `s${index}`).sort();
  const files = Object.fromEntries(names.map((name) => [`skills/${name}/SKILL.md`, skill(name)]));
  const root = withSkills(files, { server: { limits: { response: "16KiB" } } });
  const { skills } = await new SkillsClient(await connectForTest(MODERN, root)).list();
  expect(skills.map(({ frontmatter }) => frontmatter.name)).toEqual(names);
  const { result } = await (await Wire.open(MODERN, root)).request("skills/list");
  expect(JSON.stringify(result.skills).length).toBeLessThan(16 * 1024);
});

test("digests follow an edit and a masked secret, and a broken skill does not hide the rest", async () => {
  const files = { "skills/a/SKILL.md": skill("a"), "skills/b/SKILL.md": skill("b") };
  const root = withSkills(files, { env: { KEY: { secret: true } } });
  const client = new SkillsClient(await connectForTest(MODERN, root, { env: { KEY: "a-pasted-secret" } }));
  expect((await client.list()).skills).toHaveLength(2);
  write(root, {
    "skills/a/SKILL.md": `${skill("a", "license: MIT\n")}a-pasted-secret`,
    "skills/b/SKILL.md": "No more.",
  });
  const { skills } = await client.list();
  expect(skills.map(({ frontmatter }) => frontmatter.license)).toEqual(["MIT"]);
  expect(await client.read(skills[0])).toMatchObject({ verified: true, text: expect.not.stringContaining("pasted") });
  await expect(client.get("skill://b/SKILL.md")).rejects.toThrow("server's log");
});

test.each([
  ["# Title\n", 1, "bad-skill", "first line"],
  [`\n${skill("a")}`, 1, "bad-skill", "first line"],
  [skill("a").replaceAll("\n", " \n"), 1, "bad-skill", "a space after"],
  [skill("a").replaceAll("\n", "\r"), 1, "bad-skill", "CR alone"],
  ["", 1, "bad-skill", "first line"],
  ["---\nname: a\n", 1, "bad-skill", "no closing line"],
  ["---\n---\n", 1, "bad-skill", "no fields"],
  ["---\nname: a\n---", 1, "bad-skill", 'no "description"'],
  ["---\nname: a\nDescription: b\n---", 3, "bad-skill", 'in place of "Description"'],
  ["\ufeff---\r\nname: a\r\ndescription:\r\n---\r\n", 3, "bad-skill", "is empty"],
  ["---\nname: a\ndescription: Use when: asked\n---\n", 3, "needs-quotes", "in quotes"],
  ["---\nname: a\ndescription: Fixes bug #12\n---\n", 3, "cut-at-hash", "in quotes"],
  [`---\nname: a\ndescription: ${"é".repeat(1025)}\n---\n`, 3, "bad-skill", "1025 characters"],
  [skill("b"), 2, "bad-skill", "Write `name: a`"],
  [skill("A b"), 2, "bad-skill", "cannot be a skill's name"],
  [skill("a", "name: a\n"), 4, "duplicate", "twice"],
  [skill("a", "compatibility: [node]\n"), 4, "bad-skill", "must be text"],
  [skill("a", "metadata:\n  by: us\n  version: 1.0\n"), 6, "bad-skill", '"version" under metadata'],
  [Buffer.from(`\ufeff${skill("a")}`, "utf16le"), 1, "unreadable", "UTF-8"],
])("check finds the fault of SKILL.md %#, at its line", async (content, line, code, words) => {
  const found = await diagnosticsOf(withSkills({ "skills/a/SKILL.md": content }));
  expect(found).toMatchObject([{ file: "skills/a/SKILL.md", line, code }]);
  expect(`${found[0].message} ${found[0].hint}`).toContain(words);
});

const ONE = { "skills/a/SKILL.md": skill("a") };
const MANY = Object.fromEntries(Array.from({ length: 512 }, (_, index) => [`skills/a/${index}.md`, ""]));

test.each([
  ["error: skills/ does not exist", {}],
  ["error: skills/ cannot be read as a folder", { skills: "a file" }],
  ["warning: skills/ holds no skill", { "skills/README.md": "" }],
  ["error: skills/ must hold skills", { "skills/SKILL.md": skill("skills") }],
  ["warning: skills/a/skill.md is not served", { "skills/a/skill.md": skill("a") }],
  ["warning: this skill has 513 files", { ...ONE, ...MANY }],
  ["error: skills/a/big.bin has", { ...ONE, "skills/a/big.bin": Buffer.alloc(9 * 2 ** 20) }],
  ["error: skills is given twice", { ...ONE, "manifest/b.yaml": { skills: "skills/" } }],
  [
    "error: the URI skill://a/SKILL.md is given twice",
    { ...ONE, "manifest/b.yaml": { resources: { r: { uri: "skill://a/SKILL.md", text: "a" } } } },
  ],
])("check says %s", async (words, files) => {
  const found = await diagnosticsOf(withSkills(files));
  expect(found.map(({ severity, message }) => `${severity}: ${message}`)).toEqual([expect.stringContaining(words)]);
});

test("--watch takes up a new skill, a new file and a removal, and serves on through a fault", async () => {
  const root = withSkills(ONE);
  const wire = await Wire.open(MODERN, root, { args: ["--watch"] });
  const counts = () => expect.poll(async () => (await listed(wire)).map(({ resources }) => resources.length));
  write(root, { "skills/b/SKILL.md": skill("wrong") });
  await expect.poll(() => wire.stderr).toContain("skills/b/SKILL.md:2:1");
  await counts().toEqual([1]);
  write(root, { "skills/b/SKILL.md": skill("b") });
  await counts().toEqual([1, 1]);
  write(root, { "skills/a/scripts/run.py": "print(1)" });
  await counts().toEqual([2, 1]);
  rmSync(join(root, "skills/b"), { recursive: true });
  await expect.poll(async () => (await wire.request("resources/list")).result.resources).toHaveLength(2);
});

needs(findProgram("git"), "git")("diff compares skills with those at a git ref", async () => {
  const repository = project();
  const root = join(repository, "server");
  mkdirSync(root);
  write(root, { "manifest/a.yaml": { skills: "skills/" }, ...ONE, "skills/b/SKILL.md": skill("b") });
  for (const args of ["init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm one"])
    await exec("git", args.split(" "), { cwd: repository });
  const changes = async () => JSON.parse((await toolsheet(root, ["diff", "HEAD", "--json"])).stdout).changes;
  expect(await changes()).toEqual([]);
  rmSync(join(root, "skills/b"), { recursive: true });
  expect(await changes()).toMatchObject([{ name: "skill://b/SKILL.md", message: "was removed", breaking: true }]);
});

test("a bundle serves the same skills", async () => {
  const [root, out] = [withSkills(FILES), join(project(), "out")];
  const before = await listed(await Wire.open(MODERN, root));
  expect(await toolsheet(root, ["bundle", "--out", out])).toMatchObject({ status: 0 });
  rmSync(root, { recursive: true });
  const wire = await Wire.open(MODERN, out, { command: [process.execPath, join(out, basename(root), "server.js")] });
  expect([await listed(wire), before.length]).toEqual([before, 3]);
});
