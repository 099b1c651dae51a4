import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, exec } from "../support/project.js";
import { judge } from "./report.js";

test("a share is of the better unbundled server, against the target for that Node and size", () => {
  const figures = { bare: 1, sdk1: 200, sdk2: 100, bundled1: 50, bundled2: 40, toolsheet: 60 };
  expect(judge("start", figures, 10, 20)).toEqual({ share: 0.6, target: 0.75, missed: false, ofBundled: 1.5 });
  expect(judge("start", figures, 10, 22)).toMatchObject({ target: 0.55, missed: true });
  expect(judge("latency", { sdk2: 1, toolsheet: 2 }, 10, 20)).toMatchObject({ target: undefined, missed: false });
  expect(
    [125, 135].map((toolsheet) => judge("http", { lowLevel: 100, lasting: 200, toolsheet }, 10, 24).missed),
  ).toEqual([true, false]);
});

const STDIO = ["start", "start with no cache", "CPU a call", "CPU a call", "latency", "peak memory"];

// The benchmark reads /proc. So small a run says nothing of speed, only that every server still answers correctly.
test.runIf(process.platform === "linux").each([
  ["start,cold,cpu,long,latency,memory,http", 100, [...STDIO, ...STDIO, "calls a second", "CPU a call"]],
  ["steps", 8, ["three handler steps", "three call steps", "three sql steps", "no middleware"]],
  [
    "edit --edits 1 --edit-tools 12",
    1,
    ["dev: a manifest file", "dev: a handler", "codegen"].flatMap((row) => [row, row]),
  ],
])("the benchmark gives the rows of %s", async (only, calls, labels) => {
  const flags = `--tools 10 --starts 1 --rounds 1 --calls ${calls} --only ${only}`.split(" ");
  const { status, stdout, stderr } = await exec(process.execPath, [join(CHECKOUT, "test/bench/run.js"), ...flags]);
  const [, missed] = /^(\d+) targets missed/m.exec(stdout) ?? expect.fail(stdout + stderr);
  expect(status).toBe(missed === "0" ? 0 : 1);
  const rows = [...stdout.matchAll(/^\| ([^|]+) \|.* \*\*-?\d+\.\d\d\*\*/gm)].map(([, label]) => label.split(",")[0]);
  expect(rows).toEqual(labels);
});
