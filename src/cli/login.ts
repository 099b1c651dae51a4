import { forEachLogin } from "./logins.js";
import { openBrowser } from "./open-browser.js";
import type { CommonOptions } from "./output.js";

export default function login(wanted: string | undefined, options: CommonOptions & { open: boolean }): Promise<number> {
  return forEachLogin(wanted, options, async (login, source) => {
    // To name a source is to ask for a new login, perhaps as somebody else.
    if (wanted === undefined && (await login.isLoggedIn(new AbortController().signal)))
      return { ok: true, message: `You are logged in to "${source}" already.` };
    const { url, code, done } = await login.begin();
    console.error(
      `To log in to "${source}", open this page${code ? `, where your code is ${code}` : ""}:\n\n  ${url}\n`,
    );
    if (options.open && process.stderr.isTTY) openBrowser(url);
    await done;
    return { ok: true, message: `You are logged in to "${source}".` };
  });
}
