/** The cursor in a result's JSON, or else in its notice. */
export function nextCursorOf({ content, structuredContent }) {
  const last = content.at(-1)?.text ?? "";
  if (content.length > 1 || !last.startsWith("{")) return /nextCursor: ([\w-]+)/.exec(last)?.[1];
  return (structuredContent ?? JSON.parse(last)).nextCursor;
}

/** Calls a tool until a result has no cursor. `call` takes the arguments, and gives a result. */
export async function readOn(call, input = {}) {
  const results = [];
  const cursors = new Set();
  let cursor;
  do {
    if (cursors.has(cursor)) throw new Error(`The cursor ${cursor} came twice.`);
    cursors.add(cursor);
    results.push(await call(cursor ? { ...input, cursor } : input));
    cursor = nextCursorOf(results.at(-1));
  } while (cursor);
  return results;
}

/** The text of each page. JSON that came in pieces is put together, and parsed. */
export function pagesIn(results) {
  let pieces = "";
  return results.flatMap(({ content: [{ text }, ...notices] }) => {
    const [, end, length] = /to (\d+) of (\d+) of JSON/.exec(notices.at(-1)?.text ?? "") ?? [];
    if (!end) return text;
    pieces += text;
    if (end !== length) return [];
    const whole = JSON.parse(pieces);
    pieces = "";
    return { whole };
  });
}

export const dataIn = (results) => pagesIn(results).map((page) => page.whole ?? JSON.parse(page));

/** `call` of `appOf`, for one tool. It gives the result, and throws if the call fails. */
export const resultsOf = (call, name, requester) => async (input) => {
  const answer = await call(name, input, requester);
  if ("failure" in answer) throw new Error(answer.message);
  return answer.result;
};
