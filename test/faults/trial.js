import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { post, startHttp, textOf } from "../support/clients.js";
import { project, write } from "../support/project.js";

/** Picks the order of the faults, their moments, and the bytes at which connections are cut. */
const SEED = process.env.TOOLSHEET_SEED ?? "1";
/** The path of another build's `toolsheet.js`, to see the faults that it has. */
const OTHER_BUILD = process.env.TOOLSHEET_BIN;
const NOTICE = /The tool itself ran|The tool may have run|may have been committed/;
const TASKS = { extensions: { "io.modelcontextprotocol/tasks": {} } };
const input = { required: ["id"], properties: { id: { type: "integer" } } };

export const HASTY_MS = 400;

/** Each tool, with a twin whose name opens with `hasty_` and whose timeout is short. */
export const withHastyTwins = (tools) =>
  Object.fromEntries(
    Object.entries(tools).flatMap(([name, tool]) => [
      [name, { input, ...tool }],
      [`hasty_${name}`, { input, ...tool, timeout: `${HASTY_MS}ms` }],
    ]),
  );

/**
 * A spawned server with the tools `write` and `read`, and a record of what it answered. An answer is judged by what the
 * other side saw and never by the clock, so a busy machine can blunt a fault but cannot fail a sound server.
 */
export class Trial {
  #draws = 0;
  #lastId = 0;
  #fault;
  #whole;
  #writes = [];
  #breaches = [];

  constructor(t, files, { args = [], asTasks = false, onCall } = {}) {
    Object.assign(this, { t, args, onCall, root: project(files), capabilities: asTasks ? TASKS : {} });
  }

  random(below) {
    return (
      createHash("sha256")
        .update(`${SEED} ${this.#draws++}`)
        .digest()
        .readUInt32BE() % below
    );
  }

  pick(choices) {
    return choices[this.random(choices.length)];
  }

  until(read) {
    return this.t.expect.poll(read, { timeout: 60_000, message: this.#fault });
  }

  async spawn() {
    const env = { TOOLSHEET_STATE_KEY: "k".repeat(32) };
    const server = await startHttp(this.root, { args: ["--watch", ...this.args], env, bin: OTHER_BUILD });
    this.t.onTestFinished(server.stop);
    return server;
  }

  /** Gives the result or the error, or nothing if the server died. */
  ask(method, params, { url } = this.server) {
    return post(url, method, params, { capabilities: this.capabilities }).then(
      ({ result, error }) => result ?? error,
      () => undefined,
    );
  }

  /** Follows a task to its end, through any outage. */
  async call(name, id = 0, onTask = undefined) {
    this.onCall?.(id);
    let answer = await this.ask("tools/call", { name, arguments: { id } });
    const taskId = answer?.taskId;
    if (taskId) {
      await onTask?.(taskId);
      await this.until(async () => {
        answer = await this.ask("tasks/get", { taskId });
        return String(answer?.status);
      }).toMatch(/completed|failed|cancelled/);
      answer = answer.result ?? answer.error ?? { message: answer.status };
    }
    if (!answer) return { isLost: true };
    return answer.content ? { isOk: !answer.isError, text: textOf(answer) } : { text: answer.message };
  }

  /** `most` is how often the write may take effect. It is 0 if the call must end before the write can start. */
  async write(tool = "write", { most = 1, onTask } = {}) {
    const [id, fault] = [++this.#lastId, this.#fault];
    const answer = await this.call(tool, id, onTask);
    this.#writes.push({ id, fault, most, ...answer });
    return answer;
  }

  async read(tool = "read") {
    const answer = await this.call(tool, ++this.#lastId);
    if (answer.isOk && answer.text !== this.#whole)
      this.#breach(`a read succeeded with a reply that is cut short, or shows an earlier call`, answer);
    return answer;
  }

  /** Two writes and a read at once. */
  traffic(prefix = "", terms = {}) {
    const tool = `${prefix}write`;
    return Promise.all([this.write(tool, terms), this.write(tool, terms), this.read(`${prefix}read`)]);
  }

  async nextCaller(work) {
    const answer = await work;
    if (!answer.isOk) this.#breach("the next caller failed", answer);
  }

  /** The faults of the server's own process. `hold` keeps the other side from answering during some work. */
  processFaults(hold) {
    const amidCalls = async (act) => {
      let calls;
      await hold(async () => {
        calls = this.traffic();
        await sleep(50 + this.random(100));
        await act();
      });
      await calls;
    };
    const reloads = () => this.server.stderr.split("reloaded").length;
    return {
      "a timeout": () => hold(() => this.traffic("hasty_")),
      "a reload": () =>
        amidCalls(async () => {
          const before = reloads();
          write(this.root, { "manifest/edit.yaml": { tools: { [`t${this.#lastId}`]: { text: "new" } } } });
          await this.until(reloads).toBeGreaterThan(before);
        }),
      "the server is paused past a timeout": async () => {
        const calls = this.traffic("hasty_");
        await sleep(this.random(15));
        this.server.child.kill("SIGSTOP");
        await sleep(HASTY_MS + 50);
        this.server.child.kill("SIGCONT");
        await calls;
      },
      "the server is killed": () =>
        amidCalls(async () => {
          await this.server.stop();
          this.server = await this.spawn();
        }),
    };
  }

  /** Has a `tcpProxy` cut one of the next `within` chunks during some work: at its start, at its end, or inside it. */
  async cutting(proxy, within, work) {
    let left = this.random(within);
    const share = this.pick([0, 1, this.random(100) / 100]);
    proxy.cutAfter = (chunk) => (left-- === 0 ? Math.floor(chunk.length * share) : undefined);
    await work();
    proxy.cutAfter = () => undefined;
  }

  /**
   * Injects each fault `passes` times, with a healthy caller after each. `effects` gives the id of each write that took
   * effect, as often as it did. `recovered` waits for what the manual allows to take a moment.
   */
  async run(faults, { passes = 2, effects, recovered }) {
    this.server = await this.spawn();
    await recovered?.();
    this.#whole = (await this.call("read")).text;
    this.t.expect(this.#whole.length, this.#whole).toBeGreaterThan(10_000);

    const plan = Array.from({ length: passes }, () => Object.keys(faults)).flat();
    while (plan.length > 0) {
      [this.#fault] = plan.splice(this.random(plan.length), 1);
      await faults[this.#fault]();
      await recovered?.();
      await this.nextCaller(this.read());
      await this.nextCaller(this.write());
    }

    // Time for work that wrongly outlives its call to arrive.
    await sleep(1000);
    const ids = await effects();
    for (const write of this.#writes) {
      const { id, most, isOk, isLost, text, fault } = write;
      const count = ids.filter((other) => other === id).length;
      const breach = (what) => this.#breach(what, write, fault);
      if (count > most) breach(most === 0 ? "a write started that must not" : `a write ran ${count} times`);
      else if (isOk && count === 0) breach("a write that never ran succeeded");
      else if (!isOk && !isLost && count > 0 && !NOTICE.test(text)) breach("a write ran, and its error hides that");
    }
    this.t.expect([...new Set(this.#breaches)], `TOOLSHEET_SEED=${SEED}`).toEqual([]);
    return { ranAndFailed: this.#writes.filter(({ id, isOk, isLost }) => !isOk && !isLost && ids.includes(id)).length };
  }

  #breach(what, { text = "" }, fault = this.#fault) {
    this.#breaches.push(`${fault}: ${what}: ${text.replace(/\s+/g, " ").slice(0, 150)}`);
  }
}
