import { forEachLogin } from "./logins.js";
import type { CommonOptions } from "./output.js";

export default function logout(wanted: string | undefined, options: CommonOptions): Promise<number> {
  return forEachLogin(wanted, options, async (login, source) => {
    const { wasLoggedIn, isRevoked, failure } = await login.logOut();
    if (!wasLoggedIn) return { ok: true, message: `You were not logged in to "${source}".` };
    const opening = `You are logged out of "${source}"`;
    if (isRevoked) return { ok: true, message: `${opening}, and the issuer has revoked the login.` };
    const why = failure?.replace(/\.$/, "") ?? "no revocation endpoint is known";
    const message = `${opening}, but the login was not revoked: ${why}. Withdraw it in your account at the issuer.`;
    return { ok: !failure, message };
  });
}
