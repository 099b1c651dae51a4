import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Pool } from "../../src/bindings/sql/pool.js";

/** `ask` gives the links that its requests have got so far, in a list that grows as more do. */
function poolOf(maxLinks, maxQuickReads) {
  const pool = new Pool({ maxLinks, maxQuickReads, connect: async () => ({ isOpen: true, close: async () => {} }) });
  async function ask(count, borrower) {
    const links = [];
    for (let index = 0; index < count; index++)
      void pool.acquire(new AbortController().signal, borrower).then((link) => links.push(link));
    await setImmediate();
    return links;
  }
  return { pool, ask };
}

test.each([
  [10, 7],
  [8, 6],
  [4, 3],
  [2, 1],
])("of %i links, one caller gets %i, and so do writes", async (size, share) => {
  for (const [greedy, other] of [
    [{ caller: "a" }, { caller: "b" }],
    [{ caller: "a", write: true }, { caller: "a" }],
    [{ write: true }, {}],
  ]) {
    const { ask } = poolOf(size);
    expect([(await ask(20, greedy)).length, (await ask(1, other)).length]).toEqual([share, 1]);
  }
});

test("reads with no sign-in get the whole pool, and a pool of one serves anyone", async () => {
  expect(await poolOf(10).ask(20)).toHaveLength(10);
  expect(await poolOf(1).ask(2, { caller: "a", write: true })).toHaveLength(1);
});

test("a link that is held back goes past a long queue to the next caller, and the queue is still served", async () => {
  const { pool, ask } = poolOf(4);
  const [a, b, c] = [await ask(5, { caller: "a" }), await ask(1, { caller: "b" }), await ask(1, { caller: "c" })];
  const afterReturning = async (...links) => {
    for (const link of links) pool.release(link);
    await setImmediate();
    return [a.length, c.length];
  };
  expect(await afterReturning()).toEqual([3, 0]);
  expect(await afterReturning(b[0])).toEqual([3, 1]);
  expect(await afterReturning(c[0], a[0], a[1])).toEqual([5, 1]);
});

test("quick reads take turns on a few links, and slow ones spread over the pool", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "performance"] });
  onTestFinished(() => vi.useRealTimers());
  const { pool, ask } = poolOf(8, 2);
  const links = await ask(20);
  expect(links).toHaveLength(2);
  for (const link of [...links]) pool.release(link);
  await setImmediate();
  expect([links.length, new Set(links).size]).toEqual([4, 2]);
  const sizes = [];
  for (let step = 0; step < 4; step++) {
    await vi.advanceTimersByTimeAsync(10);
    sizes.push(new Set(links).size);
  }
  expect(sizes).toEqual([4, 6, 8, 8]);
});

test("one caller's quick reads hold up neither another caller nor a write", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "performance"] });
  onTestFinished(() => vi.useRealTimers());
  const { ask } = poolOf(8, 2);
  const counts = [];
  for (const [count, borrower] of [
    [20, { caller: "a" }],
    [1, { caller: "b" }],
    [3, { caller: "a", write: true }],
  ])
    counts.push((await ask(count, borrower)).length);
  expect(counts).toEqual([2, 1, 3]);
});
