import { existsSync, readdirSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";
import { readDoc } from "./support/docs.js";
import { CHECKOUT } from "./support/project.js";

const MANUAL = readdirSync(join(CHECKOUT, "docs"), { recursive: true })
  .filter((path) => path.endsWith(".md"))
  .map((path) => join("docs", path));
const PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", ...MANUAL];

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

test("the package has every file that its pages link to", () => {
  const shipped = ["README.md", "LICENSE", ...JSON.parse(readDoc("package.json")).files];
  expect(PAGES.flatMap(linksOf).filter(({ path }) => !shipped.includes(path.split(sep)[0]))).toEqual([]);
});

test("every path that CONTRIBUTING.md names exists", () => {
  const paths = readDoc("CONTRIBUTING.md").match(/(?<=[` ])(?:src|test|\.ci)\/[\w./-]*/g);
  expect([paths.filter((path) => !existsSync(join(CHECKOUT, path))), paths.length > 10]).toEqual([[], true]);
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
