// The URL of `--redis`, and the connections that it leads to.

import { isIP } from "node:net";
import type { Cluster, Redis, RedisOptions } from "ioredis";
import type { RedisAddress } from "../app/store.js";
import { UsageError } from "../util/errors.js";

const FORM = /^(rediss?)(?:\+(cluster|sentinel))?:\/\/([^/?#]*@)?([^/?#]*)(.*)$/s;
const FORMS = "redis://HOST:6379, redis+cluster://HOST:6379,HOST:6379 or redis+sentinel://HOST:26379,HOST:26379/NAME";
const RETRY_MS = 250;
const ANSWER_MS = 2000;

const hostOf = ({ hostname }: URL) => hostname.replace(/^\[|\]$/g, "");

export function redisAddress(url: string): RedisAddress {
  const [, scheme, topology, login = "", hosts = "", rest] = FORM.exec(url) ?? [];
  if (!scheme) throw new UsageError(`--redis takes a URL such as ${FORMS}.`);
  const texts = (topology ? hosts.split(",") : [hosts]).map((host) => `${scheme}://${login}${host}${rest}`);
  if (!texts.every((text) => URL.canParse(text)))
    throw new UsageError("--redis is not a valid URL. Percent-encode any #, / or ? in its password.");
  const urls = texts.map((text) => new URL(text));
  const [first = new URL(url)] = urls;
  // Node sends the host's name only if told to, and a TLS proxy in front of many servers routes by it.
  const tls = scheme === "rediss" ? (topology || isIP(hostOf(first)) ? {} : { servername: first.hostname }) : undefined;
  if (!topology) return { url, options: { tls } };

  const nodesOn = (port: number) => urls.map((each) => ({ host: hostOf(each), port: Number(each.port || port) }));
  const [username, password] = [first.username, first.password].map((text) => decodeURIComponent(text) || undefined);
  if (topology === "cluster")
    return { nodes: nodesOn(6379), options: { redisOptions: { username, password, tls }, slotsRefreshInterval: 2000 } };
  const [, name, db = "0"] = first.pathname.split("/").map(decodeURIComponent);
  if (!name) throw new UsageError("--redis needs the name of Sentinel's primary, as in redis+sentinel://HOST/NAME.");
  const options: RedisOptions = {
    sentinels: nodesOn(26_379),
    name,
    db: Number(db),
    username,
    password,
    sentinelUsername: first.searchParams.get("sentinelUsername") ?? undefined,
    sentinelPassword: first.searchParams.get("sentinelPassword") ?? undefined,
    sentinelCommandTimeout: ANSWER_MS,
    failoverDetector: true,
    tls,
    sentinelTLS: tls,
    enableTLSForSentinelMode: tls !== undefined,
  };
  return { options };
}

export function connectTo(
  ioredis: Pick<typeof import("ioredis"), "Redis" | "Cluster">,
  address: RedisAddress,
  manner: "hasty" | "patient",
): Redis | Cluster {
  const retry = () => RETRY_MS;
  const ignore = () => {};
  const isHasty = manner === "hasty";
  const patience = isHasty ? { maxRetriesPerRequest: 0, commandTimeout: ANSWER_MS } : { maxRetriesPerRequest: null };
  if ("nodes" in address) {
    return new ioredis.Cluster(address.nodes, {
      ...address.options,
      redisOptions: { ...address.options.redisOptions, ...patience },
      enableOfflineQueue: !isHasty,
      // When this check fails, as it does during a failover, `connect()` never settles, and a BullMQ worker awaits it.
      enableReadyCheck: isHasty,
      clusterRetryStrategy: retry,
      // A certificate is for a node's name, and not for the address that it resolves to.
      dnsLookup: (host, found) => found(null, host),
    }).on("error", ignore);
  }
  const options: RedisOptions = {
    ...address.options,
    ...patience,
    enableOfflineQueue: !isHasty,
    retryStrategy: retry,
    sentinelRetryStrategy: retry,
    reconnectOnError: ({ message }) => !isHasty && message.includes("READONLY"),
  };
  return (address.url ? new ioredis.Redis(address.url, options) : new ioredis.Redis(options)).on("error", ignore);
}
