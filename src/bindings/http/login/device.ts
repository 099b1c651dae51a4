// The device grant (RFC 8628), for which the browser may be on another machine.

import { setTimeout as sleep } from "node:timers/promises";
import { UpstreamError } from "../../../util/errors.js";
import { NetworkError } from "../../../util/proxied-fetch.js";
import { asText } from "../../../util/text.js";
import type { Flow } from "./flow.js";
import { printable, secureUrl } from "./issuer.js";

const GRANT = "urn:ietf:params:oauth:grant-type:device_code";
/** The default wait between two polls, and what `slow_down` adds to it. */
const STEP_SECONDS = 5;

export const device: Flow = async (issuer, keep, signal) => {
  const { body, refusal } = await issuer.deviceCode();
  // Google calls it verification_url.
  const page = body.verification_uri_complete ?? body.verification_uri ?? body.verification_url;
  if (!body.device_code || !body.user_code || !page) throw new UpstreamError(`A login could not start: ${refusal}.`);
  const url = new URL(secureUrl("The issuer's verification_uri", asText(page))).href;
  const proof = { device_code: asText(body.device_code) };

  async function poll(): Promise<void> {
    let seconds = Number(body.interval) > 0 ? Math.min(Number(body.interval), 600) : STEP_SECONDS;
    for (;;) {
      await sleep(seconds * 1000, undefined, { signal }).catch(() => signal.throwIfAborted());
      const answer = await issuer.grant(GRANT, proof).catch((error) => {
        if (!(error.cause instanceof NetworkError)) throw error;
      });
      if (!answer || answer.status >= 500 || answer.body.error === "slow_down") seconds += STEP_SECONDS;
      else if (answer.body.error !== "authorization_pending") return keep(answer);
    }
  }
  return { url, code: printable(body.user_code), done: poll() };
};
