import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { filesOf, readDoc } from "./support/docs.js";
import { CHECKOUT, project, toolsheet } from "./support/project.js";

const MANUAL = readdirSync(join(CHECKOUT, "docs"), { recursive: true })
  .filter((path) => path.endsWith(".md"))
  .map((path) => join("docs", path));
const PAGES = ["README.md", "CHANGELOG.md", ...MANUAL];

const proseOf = (page) => readDoc(page).replace(/^( *)(`{3,}).*?^\1\2$/gms, "");

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\(([^)\s]+)\)|^\[[^\]]+\]: (\S+)/gm)]
    .map(([, inline, defined]) => inline ?? defined)
    .filter((target) => !target.includes("://"))
    .map((target) => {
      const [path, anchor] = target.split("#");
      return { page, path: path ? join(dirname(page), path) : page, anchor };
    });

test("every link within the manual leads to a file, and to a heading in it", () => {
  const links = PAGES.flatMap(linksOf);
  expect(links.length).toBeGreaterThan(100);
  expect(
    links.filter(
      ({ path, anchor }) => !existsSync(join(CHECKOUT, path)) || (anchor && !anchorsOf(path).includes(anchor)),
    ),
  ).toEqual([]);
});

test("the index names every page", () => {
  expect(["docs/README.md", ...linksOf("docs/README.md").map(({ path }) => path)].sort()).toEqual(
    ["CHANGELOG.md", ...MANUAL].sort(),
  );
});

test("prose and tables fit in 100 columns, apart from a long URL", () => {
  const wide = PAGES.flatMap((page) =>
    proseOf(page)
      .split("\n")
      .filter((line) => line.length > 100 && !/^\[[^\]]+\]: \S+$/.test(line))
      .map((line) => `${page}: ${line}`),
  );
  expect(wide).toEqual([]);
});

test("the README's server does what the README says", async () => {
  const root = project(filesOf(readDoc("README.md")));
  new Database(join(root, "shop.db")).exec(`create table orders (year, month, region, total);
    insert into orders values (2026, 1, 'north', 2), (2026, 1, 'north', 3), (2025, 1, 'north', 7)`);
  const run = async (...args) => toolsheet(root, args);
  expect((await run("check", "--live")).stdout).toContain("No faults");
  expect(JSON.parse((await run("call", "sales", "year=2026")).stdout).rows).toEqual([
    { month: 1, region: "north", total: 5 },
  ]);
  expect((await run("call", "sales", "year=2026 or 1")).stderr).toContain("expected an integer");
  expect(JSON.parse((await run("list", "--json")).stdout).tools).toMatchObject([
    { annotations: { readOnlyHint: true }, _meta: { ui: { resourceUri: "ui://toolsheet/sales" } } },
  ]);
});
