export function full() {
  throw new Error("Full.");
}

let holds = 0;

export default async function book(_, { sources: { db, api }, call, once, elicit }) {
  const insert = (a) => db.transaction((tx) => tx.query`insert into t values (${a})`);
  // Format 1 kept no reads, so the next run sees this write and skips it.
  if ((await db.query`select a from t`).rows.length === 0) await insert("first");
  const response = await api.fetch("/seats", { method: "POST", body: "1" });
  const { changes } = await db.transaction((tx) => tx.query`update t set a = a where a = ${"first"}`);
  const hold = await once("hold", () => (process.env.HOLD && ++holds === 1 ? "held" : "held again"));
  const outcomes = [await call("add"), await call("full").catch(({ message }) => message)];
  await elicit("go", { message: "Go on?", schema: { properties: {} } });
  await insert("last");
  return [response.status, await response.text(), changes, hold, ...outcomes];
}
