// Dates are shown as they were written, with their own offset if they have one. The reader's time zone plays no part,
// since it would turn the first of March, at midnight, into a day in February.

const ISO = /^((?!0000)\d{4}-\d\d)(?:-(\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?)?$/i;
const [MINUTE, DAY] = [60_000, 86_400_000];

export interface Moment {
  /** The date and time as written, in milliseconds, as if in UTC. */
  clock: number;
  /** The same with the offset applied. */
  instant: number;
  /** How much of it was written. */
  detail: "month" | "day" | "time";
  zone?: string;
}

export function momentOf(value: unknown): Moment | undefined {
  const match = typeof value === "string" && ISO.exec(value);
  if (!match) return undefined;
  const [, month, day, time, seconds = "", offset] = match;
  const clock = Date.parse(`${month}-${day ?? "01"}T${time ?? "00:00"}${seconds}Z`);
  // `Date` takes the 30th of February for a day in March.
  if (new Date(clock).getUTCDate() !== Number(day ?? 1)) return undefined;
  const [, sign = "+", hours = "00", minutes = "00"] = /([+-])(\d\d):?(\d\d)?/.exec(offset ?? "") ?? [];
  const ahead = Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes));
  const zone = offset && (ahead === 0 ? "UTC" : `UTC${sign}${hours}:${minutes}`);
  return { clock, instant: clock - ahead * MINUTE, detail: time ? "time" : day ? "day" : "month", zone };
}

/** A moment without its time of day. */
export function dayOf(moment: Moment): Moment {
  const clock = Math.floor(moment.clock / DAY) * DAY;
  return moment.detail === "time" ? { clock, instant: clock, detail: "day" } : moment;
}

const MONTHS = { timeZone: "UTC", year: "numeric", month: "short" } as const;
const DAYS = { ...MONTHS, day: "numeric" } as const;
const MINUTES = { ...DAYS, hour: "numeric", minute: "2-digit" } as const;
const SECONDS = { ...MINUTES, second: "2-digit" } as const;

/** Formats each moment with the detail that it has. */
export function dateFormat(locale?: string): (moment: Moment) => string {
  const formatOf = (options: Intl.DateTimeFormatOptions) => new Intl.DateTimeFormat(locale, options);
  const formats = { month: formatOf(MONTHS), day: formatOf(DAYS), time: formatOf(MINUTES) };
  const withSeconds = formatOf(SECONDS);
  return ({ clock, detail, zone }) => {
    const text = (clock % MINUTE === 0 ? formats[detail] : withSeconds).format(clock);
    return zone ? `${text} ${zone}` : text;
  };
}

/**
 * Formats the moments of an axis, which has little room. The first days of months stand for the months, and the zone is
 * left out, as is a year that all share.
 */
export function dateTicks(moments: Moment[], locale?: string): (moment: Moment) => string {
  const dates = moments.map(({ clock }) => new Date(clock));
  const areWhole = (unit: number) => moments.every(({ clock }) => clock % unit === 0);
  const isMonthly = areWhole(DAY) && dates.every((date) => date.getUTCDate() === 1);
  const options = isMonthly ? MONTHS : areWhole(DAY) ? DAYS : areWhole(MINUTE) ? MINUTES : SECONDS;
  const hasYear = isMonthly || new Set(dates.map((date) => date.getUTCFullYear())).size > 1;
  const format = new Intl.DateTimeFormat(locale, { ...options, year: hasYear ? "numeric" : undefined });
  return ({ clock }) => format.format(clock);
}
