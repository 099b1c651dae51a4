// Numbers, which may come as text so that they keep their digits. Nothing here passes such text through a float.
import type { ColumnConfig } from "../config.js";

/** A longer exponent would make a number of more digits than are worth adding up. */
const DECIMAL = /^([-+]?\d+)(?:\.(\d+))?(?:e([-+]?\d{1,3}))?$/i;
/** Every browser's `Intl` can keep this many places. */
const MOST_PLACES = 20;

export type Numeric = number | string;

/** Whether a value can be read as a number, where one is expected. */
export function isNumeric(value: unknown): value is Numeric {
  return typeof value === "number" || (typeof value === "string" && DECIMAL.test(value));
}

/** A number as so many units of its last place. */
function decimalOf(value: Numeric): { units: bigint; places: number } {
  const [, whole = "0", fraction = "", exponent = "0"] = DECIMAL.exec(String(value)) ?? [];
  const [units, places] = [BigInt(whole + fraction), fraction.length - Number(exponent)];
  return places < 0 ? { units: units * 10n ** BigInt(-places), places: 0 } : { units, places };
}

/** The units of some numbers at the last place that any of them has. */
function aligned(values: Numeric[]): { units: bigint[]; places: number } {
  const decimals = values.map(decimalOf);
  const places = decimals.reduce((most, decimal) => Math.max(most, decimal.places), 0);
  return { units: decimals.map((decimal) => decimal.units * 10n ** BigInt(places - decimal.places)), places };
}

function textOf(units: bigint, places: number): string {
  const digits = String(units < 0n ? -units : units).padStart(places + 1, "0");
  return (units < 0n ? "-" : "") + (places > 0 ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits);
}

/** Compares as numbers, by every digit where two are the same as floats. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  const difference = a === b ? 0 : Number(a) - Number(b);
  if (difference || a === b) return difference;
  const [first = 0n, second = 0n] = aligned([a, b]).units;
  return Number(first - second);
}

/** Adds up the digits as they are written, so 0.1 and 0.2 give 0.3. */
export function sumOf(values: Numeric[]): string {
  const { units, places } = aligned(values);
  return textOf(
    units.reduce((sum, each) => sum + each, 0n),
    places,
  );
}

export function hundredthOf(value: Numeric): string {
  const { units, places } = decimalOf(value);
  return textOf(units, places + 2);
}

function styleOf({ format, currency }: Partial<ColumnConfig>): Intl.NumberFormatOptions {
  if (format === "percent") return { style: "percent" };
  return currency ? { style: "currency", currency } : {};
}

/** Formats each number by itself. Without `places`, money has its currency's, and any other number has its own. */
export function numberFormat(column: Partial<ColumnConfig>, locale?: string): (value: Numeric) => string {
  const { format, currency } = column;
  const style = styleOf(column);
  const usual = currency ? new Intl.NumberFormat(locale, style).resolvedOptions().maximumFractionDigits : 2;
  const fixed = column.places ?? (format === "money" ? usual : undefined);
  const formats: Intl.NumberFormat[] = [];
  return (value) => {
    // A float's fraction is good for fifteen digits. What follows is noise, as in 0.1 + 0.2.
    const isNoisy = typeof value === "number" && fixed === undefined && Math.abs(value) < 1e14;
    const exact = isNoisy ? Number(value.toPrecision(15)) : value;
    const places = fixed ?? Math.max(0, decimalOf(exact).places - (format === "percent" ? 2 : 0));
    if (places > MOST_PLACES || !Number.isFinite(Number(exact)))
      return String(value) + (format === "percent" ? " × 100%" : "");
    const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
    formats[places] ??= new Intl.NumberFormat(locale, { ...style, ...digits, signDisplay: "negative" });
    return formats[places].format(String(exact) as `${number}`);
  };
}

/** Formats a tick of an axis, in short if the axis runs to large numbers. */
export function tickText(
  value: number,
  ticks: { value: number }[],
  column: Partial<ColumnConfig>,
  locale?: string,
): string {
  const isLarge = ticks.some((tick) => Math.abs(tick.value) >= 10_000);
  const areRound = ticks.every((tick) => Number(tick.value.toPrecision(3)) === tick.value);
  const notation = isLarge && areRound ? "compact" : "standard";
  return value.toLocaleString(locale, { ...styleOf(column), notation, maximumSignificantDigits: 15 });
}
