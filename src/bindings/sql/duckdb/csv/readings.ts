// The ways in which a cell's text can stand for a number, a date or a time.

import { parseExactJson } from "../../../../util/numbers.js";
import type { Options } from "./options.js";

export interface Reading {
  type: string;
  /** Whether the text can be read this way, and the type then holds it without loss. */
  fits(text: string): boolean;
  /** Whether text that fits can mean nothing else. Without this, it is enough that no rival fits the column. */
  proves?(text: string, delim: string): boolean;
  /** The option that chooses this reading. Two readings that have one are rivals. */
  option?: string;
  /** Turns an expression for the text into one that can be cast to the type. */
  sql?(text: string): string;
}

const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** A leading zero or a plus sign marks a code, such as a postcode or a phone number. */
const WHOLE = /^-?(0|[1-9]\d*)$/;
/** A bare exponent, as in 2310009E13, is more often part of a code too. */
const NUMBER = /^-?((0|[1-9]\d*)(e[-+]\d+)?|(0|[1-9]\d*)?\.\d+(e[-+]?\d+)?)$/i;
/** Either mark could be the decimal one here, or set off the thousands. */
const ONE_GROUP = /^-?[1-9]\d{0,2}[.,]\d{3}$/;

const fitsBigint = (text: string) =>
  WHOLE.test(text) && (text.length < 19 || (text.length < 21 && BigInt.asIntN(64, BigInt(text)) === BigInt(text)));

function fitsDouble(text: string): boolean {
  if (!NUMBER.test(text)) return false;
  if (text.length < 16 && !/e.?\d{3}/i.test(text)) return true;
  const size = Math.abs(Number(text));
  if (size > 1e307 || (size < 1e-307 && /^[^e]*[1-9]/i.test(text))) return false;
  return typeof parseExactJson(text.replace(/^(-?)\./, "$10.")) === "number";
}

/** Numbers with these marks. The thousands need not be set off, but where they are, it is in threes. */
function marked(decimal: string, thousands: string): Reading[] {
  const groups = thousands && `[1-9]\\d{0,2}([${thousands}]\\d{3})+|`;
  const pattern = new RegExp(`^-?(${groups}\\d*)([${decimal}]\\d+)?([eE][-+]?\\d+)?$`);
  const plain = (text: string) => text.replaceAll(thousands, "").replace(decimal, ".");
  const sql = (text: string) => `replace(replace(${text}, ${literal(thousands)}, ''), '${decimal}', '.')`;
  return [
    { type: "bigint", sql, fits: (text) => pattern.test(text) && fitsBigint(plain(text)) },
    { type: "double", sql, fits: (text) => pattern.test(text) && fitsDouble(plain(text)) },
  ];
}

function numberReadings({ decimal_separator, thousands }: Options): Reading[] {
  if (decimal_separator || thousands)
    return marked(decimal_separator ?? (thousands === "." ? "," : "."), thousands ?? "");
  const unsure = (decimal: string, group: string, proves: Reading["proves"]): Reading => ({
    ...(marked(decimal, group)[1] as Reading),
    option: `decimal_separator = '${decimal}', thousands = '${group}'`,
    proves,
  });
  const hasBoth = (text: string) => text.includes(".") && text.includes(",");
  // Spreadsheets write semicolons where the decimal mark is a comma. Elsewhere, 7,25 may be a list.
  return [
    { type: "bigint", fits: fitsBigint },
    {
      type: "double",
      fits: fitsDouble,
      proves: (text, delim) => !WHOLE.test(text) && (delim !== ";" || !ONE_GROUP.test(text)),
    },
    unsure(".", ",", hasBoth),
    unsure(",", ".", (text, delim) => hasBoth(text) || (delim === ";" && text.includes(",") && !ONE_GROUP.test(text))),
  ];
}

/** A short text that fits and proves the same readings. Most numbers are like one of two, which saves testing each. */
export const likeOf = (text: string) =>
  /^-?(0|[1-9]\d{0,11})(\.\d\d?)?$/.test(text) ? (text.includes(".") ? "1.5" : "1") : text;

const MONTHS = "january february march april may june july august september october november december".split(" ");
const SHORT_MONTHS = MONTHS.map((name) => name.slice(0, 3));
const FIELDS: Record<string, string> = {
  "%Y": "(?<year>[1-9]\\d{3})",
  "%y": "(?<year>\\d\\d)",
  "%m": "(?<month>\\d\\d?)",
  "%d": "(?<day>\\d\\d?)",
  "%b": `(?<month>${SHORT_MONTHS.join("|")})`,
  "%B": `(?<month>${MONTHS.join("|")})`,
  ".": "\\.",
};
const CLOCK = "([01]\\d|2[0-3]):[0-5]\\d";
const SECONDS = ":[0-5]\\d(\\.\\d{1,6}0{0,3})?";
const TIME_OF_DAY = " ((\\d|[01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d)?|(0?[1-9]|1[0-2]):[0-5]\\d(:[0-5]\\d)? [AP]M)";
const TIME_FORMATS = [" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""];

/** Tests for a day of the calendar in a format of `strptime`, and then for the pattern `after`. */
function dayIn(format: string, after = ""): Reading["fits"] {
  const source = format.replace(/%.|\./g, (field) => FIELDS[field] ?? field);
  // With points, 1.2.2010 is as likely to be a version. DuckDB's cast of an ISO date gets only the standard form.
  const pattern = new RegExp(`^${/\.|^%Y-/.test(format) ? source.replaceAll("\\d?", "\\d") : source}${after}$`, "i");
  return (text) => {
    const { year, month = "", day } = pattern.exec(text)?.groups ?? {};
    const index = Number(month) ? Number(month) - 1 : SHORT_MONTHS.indexOf(month.slice(0, 3).toLowerCase());
    return index >= 0 && new Date(Date.UTC(Number(year), index, Number(day))).getUTCMonth() === index;
  };
}

function dateReadings(format: string): Reading[] {
  // Nothing in a file tells the century of a short year.
  const proves = format.includes("%y") ? () => false : undefined;
  const choose = (option: string) => (/%[bB]/.test(format) && !proves ? undefined : option);
  const formats = TIME_FORMATS.map((time) => literal(format + time));
  return [
    {
      type: "date",
      fits: dayIn(format),
      proves,
      option: choose(`dateformat = '${format}'`),
      sql: (text) => `strptime(${text}, '${format}')`,
    },
    {
      type: "timestamp",
      fits: dayIn(format, `(${TIME_OF_DAY})?`),
      proves,
      option: choose(`dateformat = '${format}'`),
      sql: (text) => `strptime(${text}, [${formats}])`,
    },
  ];
}

const DAY_FORMATS = [
  ...["/", "-", "."].flatMap((mark) =>
    ["%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%y %m %d"].map((order) =>
      order.replaceAll(" ", mark),
    ),
  ),
  ...["%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"],
];

const matches = (pattern: RegExp) => (text: string) => pattern.test(text);
const isUpper = (fits: Reading["fits"]) => (text: string) => fits(text) && !/[tz]/.test(text);

const ISO_READINGS: Reading[] = [
  { type: "date", fits: dayIn("%Y-%m-%d") },
  { type: "timestamp", fits: isUpper(dayIn("%Y-%m-%d", `([ T]${CLOCK}(${SECONDS})?)?`)) },
  { type: "timestamptz", fits: isUpper(dayIn("%Y-%m-%d", `[ T]${CLOCK}${SECONDS}(Z|[-+](0\\d|1[0-4])(:?[0-5]\\d)?)`)) },
  // Without its seconds, 12:30 may be minutes, or a score.
  { type: "time", fits: matches(new RegExp(`^${CLOCK}${SECONDS}$`)) },
];

/** The readings of dates that a `dateformat` chooses, with or without a time of day. */
export const formatsOf = (dateformat: string) => TIME_FORMATS.map((time) => dateformat + time);

/** The narrowest type comes first. */
export const readingsFor = (options: Options): Reading[] => [
  ...numberReadings(options),
  ...ISO_READINGS,
  ...DAY_FORMATS.flatMap(dateReadings),
];
