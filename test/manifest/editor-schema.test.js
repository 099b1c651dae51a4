import { expect, test } from "vitest";
import { readDoc } from "../support/docs.js";

const schema = JSON.parse(readDoc("dist/manifest.schema.json"));

/** Every key below a shape, with its path. A `$ref` is not followed, since `$defs` is walked too. */
function keysOf(shape, path) {
  const { properties = {}, $defs = {}, anyOf = [], items, additionalProperties, ...rest } = shape;
  const unwalked = Object.keys(rest).filter((keyword) => JSON.stringify(rest[keyword]).includes('"properties":'));
  expect(unwalked, path).toEqual([]);
  return [
    ...Object.entries(properties).flatMap(([key, inner]) => [
      [`${path}.${key}`, inner],
      ...keysOf(inner, `${path}.${key}`),
    ]),
    ...Object.entries($defs).flatMap(([name, inner]) => keysOf(inner, `$defs.${name}`)),
    ...anyOf.flatMap((option) => keysOf(option, path)),
    ...[items, additionalProperties].flatMap((inner) => (typeof inner === "object" ? keysOf(inner, `${path}.*`) : [])),
  ];
}

/** The shapes that a value can match in place of this one. */
const optionsOf = ({ $ref, anyOf = [] }) =>
  ($ref ? [schema.$defs[$ref.split("/").at(-1)]] : anyOf).flatMap((option) => [option, ...optionsOf(option)]);

const pathsWhere = (isWrong) => keysOf(schema, "").flatMap(([path, shape]) => (isWrong(shape) ? path : []));

test("the walk reaches keys in lists, alternatives and definitions", () => {
  expect(pathsWhere(() => true)).toEqual(
    expect.arrayContaining([".server.icons.*.src", ".tools.*.view.sort.by", "$defs.http.pages.next.url"]),
  );
});

test("every key has a description of its own, in whole sentences", () => {
  expect(pathsWhere(({ description = "" }) => !/^[A-Z`].* .*\.$/.test(description))).toEqual([]);
});

test("no description stands beside a $ref, where draft-07 ignores it", () => {
  expect(pathsWhere(({ $ref }) => $ref)).toEqual([]);
});

test("no alternative has a description, which an editor would show in place of the key's", () => {
  expect(pathsWhere((shape) => optionsOf(shape).some(({ description }) => description))).toEqual([]);
});
