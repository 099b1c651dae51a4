import { expect, test } from "vitest";
import { exactNumber } from "../../src/util/numbers.js";

test("a number keeps its digits only if it would lose digits", () => {
  const exact = ["0", "0.000", "-1.50", "100", "0.00000010", "9007199254740991", "1e-7"];
  const inexact = ["9007199254740993", "0.12345678901234567890", "NaN", "Infinity", `0.${"0".repeat(400)}1`];
  expect([exact.map(exactNumber), JSON.stringify(inexact.map(exactNumber))]).toEqual([
    exact.map(Number),
    JSON.stringify(inexact),
  ]);
});

// At a quadratic cost, each of these would take many times the suite's timeout.
test("a long run of zeros is read in one pass", () => {
  const zeros = "0".repeat(2_000_000);
  const texts = [`1${zeros}1`, `0.${zeros}1`, `1.${zeros}`];
  expect(texts.map((text) => typeof exactNumber(text))).toEqual(["object", "object", "number"]);
});
