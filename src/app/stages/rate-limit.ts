import { idOf } from "../../manifest/projects.js";
import { digest } from "../../util/cache.js";
import { messageOf } from "../../util/errors.js";
import { plural } from "../../util/text.js";
import type { Rate } from "../../util/units.js";
import { say, setBy } from "../../util/words.js";
import type { Call } from "../call.js";
import { nameOf } from "../fault.js";
import type { Failure } from "../outcome.js";
import { failed } from "../outcome.js";
import type { MakeStage } from "../stage.js";

export const rateLimit: MakeStage = ({ entry, action, policy, isNested }, { server, store }) => {
  const own = policy.rateLimit && {
    rate: policy.rateLimit,
    key: idOf(entry),
    who: nameOf(entry),
    setting: "rateLimit",
  };
  // The server counts what clients ask for, and not the nested calls that it takes to answer them.
  const shared = server.rateLimit &&
    !isNested &&
    action === entry.action && {
      rate: server.rateLimit,
      key: "server",
      who: "This server",
      setting: "server.rateLimit",
    };
  if (!own && !shared) return undefined;

  /** Counts one use of a key. Gives 0 if it is allowed, or else the seconds to wait. */
  const consume = async (allowed: Rate, key: string): Promise<number> =>
    (await store.limiter(allowed)).consume(digest(key)).then(
      () => 0,
      (refusal: Error | { msBeforeNext: number }) => {
        if (refusal instanceof Error) throw refusal;
        return Math.max(1, Math.ceil(refusal.msBeforeNext / 1000));
      },
    );

  async function refusalOf(call: Call): Promise<Failure | undefined> {
    for (const limit of [own, shared]) {
      const seconds = limit && (await consume(limit.rate, `${limit.key} ${call.requester.caller?.id ?? ""}`));
      if (!limit || !seconds) continue;
      const { who, rate, setting } = limit;
      const words = say`${who} allows ${plural(rate.calls, "call")} in ${rate.seconds} s${setBy(setting)}. Retry in ${seconds} s.`;
      return failed("busy", words, { data: { retryAfterSeconds: seconds } });
    }
    return undefined;
  }

  const whileDown = (error: unknown): Failure =>
    failed(
      "failed",
      say`${nameOf(entry)} has a rate limit, which cannot be checked while Redis is down: ${messageOf(error)}`,
    );

  return async (call, next) => {
    // A job was counted when it was accepted, and a later round when its first one came.
    if (call.requester.via === "author" || call.isRepeat || (call.requester.job && !isNested)) return next(call);
    return (await refusalOf(call).catch(whileDown)) ?? next(call);
  };
};
