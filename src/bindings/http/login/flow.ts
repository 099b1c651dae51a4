import type { Attempt } from "../../../app/login.js";
import type { Answer, Issuer } from "./issuer.js";

/**
 * Starts a grant that needs the person. It gives the token endpoint's last answer to `keep`, which throws if that has no
 * token. When `signal` aborts, it stops waiting and frees what it holds.
 */
export type Flow = (issuer: Issuer, keep: (answer: Answer) => Promise<void>, signal: AbortSignal) => Promise<Attempt>;
