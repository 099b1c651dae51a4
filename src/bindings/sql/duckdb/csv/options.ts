// The options of `read_csv` that toolsheet's reading of a file honours. They have DuckDB's names and meanings.

import type { Dict } from "../../../../util/json.js";

export interface Options {
  delim?: string;
  quote?: string;
  escape?: string;
  encoding?: string;
  skip?: number;
  header?: boolean;
  names?: string[];
  null_padding?: boolean;
  nullstr?: string[];
  dateformat?: string;
  timestampformat?: string;
  decimal_separator?: string;
  thousands?: string;
  all_varchar?: boolean;
  filename?: boolean;
  union_by_name?: boolean;
}

/** What an option takes, and a function that gives its value, or nothing if it is not of that kind. */
type Kind = [takes: string, parse: (value: unknown) => unknown];

const matching = (takes: string, pattern: RegExp): Kind => [
  takes,
  (value) => (typeof value === "string" && pattern.test(value) ? value : undefined),
];
const TEXT = matching("text", /./);
const CHARACTER = matching("one character, or ''", /^[!-~]?$/);
const FLAG: Kind = [
  "true or false",
  (value) => (/^(true|false|0|1)$/.test(`${value}`) ? /t|1/.test(`${value}`) : undefined),
];
const TEXTS: Kind = [
  "text, or a list of texts",
  (value) => ([value].flat().every((item) => typeof item === "string") ? [value].flat() : undefined),
];

const KINDS: Record<keyof Options, Kind> = {
  delim: ["one character", (value) => (value === "\\t" ? "\t" : matching("", /^.$/)[1](value))],
  quote: CHARACTER,
  escape: CHARACTER,
  encoding: matching("'utf-8', 'utf-16' or 'latin-1'", /^(utf-8|utf-16|latin-1)$/i),
  skip: ["a count of lines", (value) => (/^\d{1,9}$/.test(`${value}`) ? Number(value) : undefined)],
  header: FLAG,
  names: TEXTS,
  null_padding: FLAG,
  nullstr: TEXTS,
  dateformat: TEXT,
  timestampformat: TEXT,
  decimal_separator: matching("'.' or ','", /^[.,]$/),
  thousands: matching("a point, a comma, an apostrophe or a space", /^[.,'’\p{Zs}]$/u),
  all_varchar: FLAG,
  filename: FLAG,
  union_by_name: ["only true, since files are always joined by name", (value) => FLAG[1](value) || undefined],
};

export const OPTION_NAMES = Object.keys(KINDS);

export function optionsOf(given: Dict): Options {
  const options: Dict = {};
  for (const [name, [takes, parse]] of Object.entries(KINDS)) {
    if (given[name] === null || given[name] === undefined) continue;
    options[name] = parse(given[name]);
    if (options[name] === undefined) throw new Error(`read_csv's ${name} takes ${takes}.`);
  }
  return options;
}

/** A fault in a file. It names lines and never quotes a cell, which a mask might have hidden. */
export class FileFault extends Error {}
