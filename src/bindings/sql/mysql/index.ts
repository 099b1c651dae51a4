import type { Driver, DriverOptions } from "../dialect.js";
import { unreachableError } from "../errors.js";
import { Pool } from "../pool.js";
import { Channel } from "./channel.js";
import { connect } from "./connect.js";
import { describe } from "./describe.js";
import { MysqlLink, type Vet } from "./link.js";
import { checkAdHoc } from "./rights.js";

/** The vetting session may queue behind DDL that itself waits for the transaction being served. */
const VET_MILLISECONDS = 2000;

export function driver(url: string, { root }: DriverOptions): Driver {
  const open = (signal: AbortSignal) => connect(url, root, signal);

  const vet: Vet = async (statement, given) => {
    // Node 20 would collect the signal of `AbortSignal.timeout`, since `any` holds it only weakly.
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), VET_MILLISECONDS).unref();
    const signal = AbortSignal.any([given, late.signal]);
    const link = (await vetting.acquire(signal)) as MysqlLink;
    const close = () => void link.close();
    signal.addEventListener("abort", close);
    try {
      await link.check(statement, false);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", close);
      vetting.release(link);
    }
  };

  const mysql: Driver = {
    quote: "`",
    probe: "select 1",
    forgetId: "do last_insert_id(0)",
    maxLinks: 10,
    idleMilliseconds: 10_000,
    describe,
    tableTypes: async (read, prepare) => (await import("./table-types.js")).tableTypes(read, prepare),
    checkAdHoc,
    async connect(signal) {
      let link: MysqlLink | undefined;
      const close = () => void link?.close();
      signal.addEventListener("abort", close);
      try {
        link = new MysqlLink(new Channel(await open(signal), open), vet);
        await link.start();
        return link;
      } catch (error) {
        close();
        throw unreachableError(error);
      } finally {
        signal.removeEventListener("abort", close);
      }
    },
    close: () => vetting.close(),
  };
  // It is apart from the source's pool, all of whose connections may be in transactions that wait for it.
  const vetting: Pool = new Pool({ ...mysql, maxLinks: 1 });
  return mysql;
}
