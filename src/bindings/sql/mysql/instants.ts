// MySQL reads a time in its session's zone. MariaDB ignores an offset, and MySQL a `Z`, so an instant is converted.

import mysql from "mysql2";
import type { Channel, Prepared } from "./channel.js";

const DATE_TIME = /^(\d{4}-\d\d-\d\d)[t\s](\d\d:\d\d):(\d\d)(\.\d{1,6})?\d*(?:z|([+-]\d\d):?(\d\d)?)$/i;
/** The years in which every server knows its zone's offset. A time outside them takes that of the nearest end. */
const [FIRST, LAST] = [Date.UTC(1970, 0, 3), Date.UTC(2038, 0, 1)];
const [MIN, MAX] = [Date.parse("0000-01-01T00:00:00Z"), Date.parse("9999-12-31T23:59:59Z")];

const clamp = (time: number, low: number, high: number) => Math.min(Math.max(time, low), high);
const textOf = (time: number) => new Date(time).toISOString().slice(0, 19).replace("T", " ");

export const isInstant = (value: unknown): value is string => typeof value === "string" && DATE_TIME.test(value);

/** The time of day that the session gives an instant. It throws if the session would read that as another instant. */
export async function localTime(channel: Channel, instant: string): Promise<string> {
  const [, day, minute, second, fraction = "", hours = "+00", minutes = "00"] = DATE_TIME.exec(instant) ?? [];
  // The seconds are added apart, since they are 60 in a leap second.
  const time = Date.parse(`${day}T${minute}:00${hours}:${minutes}`) + Number(second) * 1000;
  if (Number.isNaN(time)) throw new Error(`${instant} is not a time`);
  const known = clamp(time, FIRST, LAST);
  const local = `convert_tz('${textOf(known)}', '+00:00', @@time_zone)`;
  const [[offset, readBack] = []] = await channel.query<unknown[][]>(
    `select timestampdiff(second, '${textOf(known)}', ${local}), unix_timestamp(${local})`,
  );
  if (Number(readBack) * 1000 !== known)
    throw new Error(
      `${instant} is in the hour that the server's time zone repeats, and would be taken for another time. Give the server a time_zone with a fixed offset, such as '+00:00'`,
    );
  return textOf(clamp(time + Number(offset) * 1000, MIN, MAX)) + fraction;
}

/** The parameters that the server takes for times. MySQL says which they are, and MariaDB does not. */
export const timesIn = ({ parameters }: Prepared) =>
  parameters.flatMap(({ columnType }, index) =>
    columnType === mysql.Types.DATETIME || columnType === mysql.Types.TIMESTAMP ? [index] : [],
  );

export async function withLocalTimes(channel: Channel, values: unknown[], indexes: number[] = []): Promise<unknown[]> {
  const converted = [...values];
  for (const index of indexes) {
    const value = values[index];
    if (isInstant(value)) converted[index] = await localTime(channel, value);
  }
  return converted;
}
