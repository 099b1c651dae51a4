import { inspect } from "node:util";
import { expect, test } from "vitest";
import { Redactor } from "../../src/app/redact.js";
import { encode } from "../../src/app/results/encode.js";

function redacted(secret, text) {
  const redactor = new Redactor();
  redactor.add(secret);
  return redactor.text(text);
}

test.each([
  ["pässword<1>", String.raw`p\u00e4ssword<1>`],
  ["pässword<1>", String.raw`pässword\u003c1\u003e`],
  ["abc+def==", String.raw`abc\u002Bdef==`],
  ["abc+def==", String.raw`abc+def\u003d\u003d`],
  ["postgres://app:p%40ss@db/app", "p@ss"],
  ["p@ss$w0rd&x", "p%40ss$w0rd&x"],
  ["two words|'more'", "two%20words|%27more%27"],
  [String.raw`{"key":"a\nb"}`, String.raw`{"key":"a\\nb"}`],
])("%s is found as %s", (secret, spelling) => {
  expect(redacted(secret, `(${spelling})`)).toBe("([redacted])");
});

test("a secret that is JSON is found after it has been parsed, and its parts alone are not", () => {
  const [redactor, account] = [new Redactor(), { user: "svc", password: "hunter2" }];
  redactor.add(JSON.stringify(account, null, 1));
  expect(encode({ config: account, user: "svc" }, redactor)).toBe('{"config":"[redacted]","user":"svc"}');
});

test("a secret of several lines is found where a log has broken it apart", () => {
  const key = `${"a".repeat(64)}\n${"b".repeat(64)}\n`;
  expect(redacted(key, inspect({ key }))).not.toMatch(/aa|bb/);
});

test("a password that is also the user's name is blanked only where it is the password", () => {
  expect(redacted("postgres://shop:shop@db/x", "table shop at //shop:shop@other")).toBe(
    "table shop at //shop[redacted]other",
  );
});

test("a series keeps its latest secrets, and pushes out no others", () => {
  const redactor = new Redactor();
  redactor.add("lasting");
  redactor.add("other-token", "other");
  for (let count = 1; count <= 10_000; count++) redactor.add(`token-${count}-x`, "busy");
  expect(redactor.text("lasting other-token token-9996-x token-9997-x token-10000-x")).toBe(
    "[redacted] [redacted] token-9996-x [redacted] [redacted]",
  );
});

test("a token that holds a lasting secret is blanked whole, also after a renewal", () => {
  const redactor = new Redactor();
  redactor.add("shop");
  for (const token of ["shop-1", "shop-2"]) {
    redactor.add(token, "tokens");
    expect([redactor.text(`${token} shop`), redactor.text("shop")]).toEqual(["[redacted] [redacted]", "[redacted]"]);
  }
});
