import { expect, test } from "vitest";
import { splitAt } from "../../src/bindings/sql/url-parts.js";

test("a password keeps a plain % beside an escape and a letter outside ASCII", () => {
  expect(splitAt("ada:100%é:%40%C3%A9", ":")).toEqual(["ada", "100%é:@é"]);
});
