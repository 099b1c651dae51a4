import { once } from "node:events";
import { createServer } from "node:http";
import { startMariadb } from "./mariadb.js";
import { startPostgres } from "./servers.js";

const STARTERS = { "/postgres": startPostgres, "/mariadb": startMariadb };

/**
 * The database servers that a whole run shares. A global setup cannot tell which of them the selected tests need, so
 * each starts when a worker first asks for its URL, with `sharedServer`.
 */
export default async function setup({ provide }) {
  const started = {};
  const listener = createServer(async ({ url }, response) => {
    try {
      started[url] ??= STARTERS[url]();
      response.end((await started[url]).url);
    } catch (error) {
      response.writeHead(500).end(error.stack);
    }
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  provide("sharedServers", `http://127.0.0.1:${listener.address().port}`);

  return async () => {
    listener.close().closeAllConnections();
    const results = await Promise.allSettled(Object.values(started));
    await Promise.all(results.map(({ value }) => value?.stop()));
  };
}
