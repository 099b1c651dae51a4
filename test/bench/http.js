import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Client } from "undici";
import { call, checkValidates, cpuMicroseconds, META, median, takeTurns } from "./measure.js";
import { serverFile, TOOLSHEET } from "./prepare.js";

const CONNECTIONS = 32;

/** Uses undici's lowest level, so that the client takes much less CPU than a server and does not set the pace. */
export function connect(url) {
  const client = new Client(url.origin);
  return (method, params) =>
    new Promise((resolve, reject) => {
      const headers = {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": method,
        "mcp-name": params.name,
      };
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta: META } });
      const chunks = [];
      client.dispatch(
        { method: "POST", path: url.pathname, headers, body },
        {
          onRequestStart() {},
          onResponseData: (_, chunk) => chunks.push(chunk),
          onResponseEnd: () => resolve(JSON.parse(Buffer.concat(chunks)).result),
          onResponseError: (_, error) => reject(error),
        },
      );
    });
}

async function launch(args, env) {
  const child = spawn(process.execPath, args, { env });
  process.once("exit", () => child.kill());
  const [greeting] = await once(child.stderr.setEncoding("utf8"), "data");
  const [url] = /http:\S+/.exec(greeting) ?? assert.fail(greeting);
  return { child, connections: Array.from({ length: CONNECTIONS }, () => connect(new URL(url))) };
}

async function burst({ child, connections }, total) {
  const [began, cpuBefore] = [performance.now(), cpuMicroseconds(child.pid)];
  let left = total;
  const caller = async (request) => {
    while (left > 0) await call(request, left-- % 10);
  };
  await Promise.all(connections.map(caller));
  return { rate: (total * 1000) / (performance.now() - began), cpu: (cpuMicroseconds(child.pid) - cpuBefore) / total };
}

/** Gives `{ row: { server: figure } }`. */
export async function benchHttp({ root, count, env, rounds, calls }) {
  const servers = {
    plain: await launch([serverFile("plain-http.js"), count], env),
    lowLevel: await launch([serverFile("low-level-http.js"), count], env),
    lasting: await launch([serverFile("lasting-http.js"), count], env),
    toolsheet: await launch([TOOLSHEET, "serve", "--http", "--port", "0", "--root", root], env),
  };
  const bursts = (turns) => takeTurns(servers, turns, (server) => burst(server, Math.ceil(calls / 20)));
  await bursts(5);
  const samples = await bursts(5 * rounds);
  for (const { child, connections } of Object.values(servers)) {
    await checkValidates(connections[0]);
    child.kill();
    await once(child, "close");
  }
  const medians = (key) =>
    Object.fromEntries(Object.entries(samples).map(([name, list]) => [name, median(list.map((one) => one[key]))]));
  return { http: medians("rate"), httpCpu: medians("cpu") };
}
