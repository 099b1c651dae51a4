// Some functions tell of a session's earlier statements. In a session that has had none they give 0, and no error.

import type { Channel } from "./channel.js";

/** The body of a trigger or a routine runs later, in another session. */
const DEFINES = /^(create (?!(temporary )?table )|alter )/;

export async function checkHistory(channel: Channel, words: string[], inTransaction: boolean): Promise<void> {
  const uses = (...tokens: string[]) =>
    words.some((_, start) => tokens.every((token, index) => words[start + index] === token));
  if (DEFINES.test(`${words.slice(0, 3).join(" ")} `)) return;
  if (uses("row_count", "(", ")"))
    throw new Error("row_count() would not count the rows of your last statement. Use that statement's `changes`");
  if (uses("found_rows", "(", ")") && !inTransaction)
    throw new Error("found_rows() needs an earlier query in the same `transaction`. Add one, or use count(*) over ()");
  if (!uses("last_insert_id", "(", ")") && !uses("@", "@", "last_insert_id") && !uses("@", "@", "identity")) return;
  if (!inTransaction)
    throw new Error(
      "last_insert_id() has no id to give, since each statement has a session of its own. Put it in one `transaction` with the insert",
    );
  const [[id] = []] = await channel.query<unknown[][]>("select last_insert_id()");
  if (Number(id) === 0)
    throw new Error("last_insert_id() has no id to give, since no statement of this transaction has generated one");
}
