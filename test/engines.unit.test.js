import { readFileSync } from "node:fs";
import { join } from "node:path";
import { subset } from "semver";
import { expect, test } from "vitest";
import { CHECKOUT } from "./support/project.js";

const read = (file) => JSON.parse(readFileSync(join(CHECKOUT, file), "utf8"));
const locked = Object.entries(read("package-lock.json").packages).filter(([, { engines }]) => engines?.node);

function refusing(range, packages) {
  expect(packages.length).toBeGreaterThan(20);
  return packages
    .filter(([, { engines }]) => !subset(range, engines.node))
    .map(([path, { engines }]) => `${path} needs ${engines.node}`);
}

test("every package that a user installs runs on every Node that we claim", () => {
  const installed = locked.filter(([, { dev }]) => !dev);
  expect(refusing(read("package.json").engines.node, installed)).toEqual([]);
});

// Some test tools list the long-term releases one by one, so no version of them covers an open range.
test("the development tools run on Node 20, 22 and 24", () => {
  const installed = locked.filter(([, { optional }]) => !optional);
  expect(refusing("^20.19 || ^22.12 || ^24", installed)).toEqual([]);
});
