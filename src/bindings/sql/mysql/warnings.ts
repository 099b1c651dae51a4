// The server gives some wrong results with only a warning. The driver does not pass on the count of warnings that ends
// a set of rows, so they are asked for.

import type { Channel } from "./channel.js";
import { isInstant, localTime } from "./instants.js";
import type { Text } from "./text.js";

type Warning = [level: string, code: number, message: string];

/** The server's numbers for its warnings. */
const [CUT_LIST, MISREAD_VALUE, OVER_PACKET, CUT_RECURSION] = [1260, 1292, 1301, 1931];
const CAN_BE_CUT = ["group_concat", "json_arrayagg", "json_objectagg", "recursive"];

export class WrongResultError extends Error {}

async function faultOf(channel: Channel, [, code, message]: Warning, values: unknown[], isCut: boolean) {
  if (code === CUT_LIST) return `${message}. Select the values as rows, or raise the server's group_concat_max_len`;
  if (code === OVER_PACKET || (code === CUT_RECURSION && !isCut)) return message;
  const instant = code === MISREAD_VALUE && values.filter(isInstant).find((value) => message.includes(`'${value}'`));
  if (!instant) return undefined;
  // It does no harm to ignore the offset that the session has anyway.
  if ((await localTime(channel, instant)).slice(11, 19) === instant.slice(11, 19)) return undefined;
  return `the server ignores the time zone of ${instant}. Give the input \`format: date-time\`, or pass a Date from a handler`;
}

/** The server lists only its first warnings, so the one that matters may be among the others. */
async function doubtOf(channel: Channel, warnings: Warning[], words: string[]): Promise<string | undefined> {
  const risk = CAN_BE_CUT.find((word) => words.includes(word));
  if (!risk || warnings.length === 0) return undefined;
  const [[count] = []] = await channel.query<unknown[][]>("show count(*) warnings");
  if (Number(count) <= warnings.length) return undefined;
  return `the server gave too many warnings to tell whether it cut ${risk} short. Remove their cause: ${warnings[0]?.[2]}`;
}

/** Throws if the last statement's result is wrong. `isCut` says that its rows are known to be only the first. */
export async function checkWarnings(
  channel: Channel,
  { values, words }: Omit<Text, "sql">,
  isCut: boolean,
): Promise<void> {
  const warnings = await channel.query<Warning[]>("show warnings");
  let fault = await doubtOf(channel, warnings, words);
  for (const warning of new Map(warnings.map((each) => [each[2], each])).values())
    if (warning[0] !== "Error") fault ??= await faultOf(channel, warning, values, isCut);
  if (!fault) return;
  // MariaDB keeps its warnings through a statement that reads no table, until another warning replaces them.
  await channel.query("signal sqlstate '01000'");
  throw new WrongResultError(fault);
}
