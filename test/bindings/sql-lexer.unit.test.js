import { expect, test } from "vitest";
import {
  ANY_DIALECT,
  MYSQL,
  MYSQL_WITHOUT_ESCAPES,
  POSTGRES,
  rewrite,
  SQLITE,
  wordsOf,
} from "../../src/bindings/sql/lexer.js";

const SYNTAXES = { ANY_DIALECT, MYSQL, MYSQL_WITHOUT_ESCAPES, POSTGRES, SQLITE };

test.each([
  ["POSTGRES", "/* /* */ a */ B", ["b"]],
  ["POSTGRES", "/*/ a /*/ b */ c */ d", ["d"]],
  ["POSTGRES", "-- a\rb", ["b"]],
  ["POSTGRES", "$x$ $$ ' $x$ e'\\'' '\\' a", ["$x$ $$ ' $x$", "e'\\''", "'\\'", "a"]],
  ["SQLITE", "/* /* */ a -- b\rc\n[d'] `;`", ["a", "[d']", "`;`"]],
  ["SQLITE", "a /* ; b", ["a"]],
  ["MYSQL", "a # '\n--1 --\t'\n--\x7f'\nb --", ["a", "--", "1", "b"]],
  ["MYSQL", "'\\'' \"\\\"\" `\\` a", ["'\\''", '"\\""', "`\\`", "a"]],
  ["MYSQL_WITHOUT_ESCAPES", "'\\' a", ["'\\'", "a"]],
  ["ANY_DIALECT", "don't $1::int", ["don", "'", "t", "$1", "::", "int"]],
])("%s reads %j as %j", (dialect, sql, words) => {
  expect([...wordsOf(sql, SYNTAXES[dialect])]).toEqual(words);
});

// At this length, a search that began again at each opening would outlast the test's timeout.
test.each(["ANY_DIALECT", "POSTGRES", "SQLITE", "MYSQL"])("%s reads openings that never close", (dialect) => {
  for (const opening of [() => "/* ", () => "[", () => "\\'", () => "e'\\", (index) => `$t${index}$ `]) {
    const sql = Array.from({ length: 500_000 }, (_, index) => opening(index)).join("");
    expect(rewrite(sql, SYNTAXES[dialect], ({ text }) => text) === sql).toBe(true);
  }
});
