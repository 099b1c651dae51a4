// Decides whether a user is fit to run callers' own statements.

import { UpstreamError } from "../../../util/errors.js";
import { serverFault } from "../../../util/words.js";
import type { Read } from "../dialect.js";
import { TOO_POWERFUL } from "../errors.js";

/** Every other right to the whole server reaches its files, its settings, its sessions or its password hashes. */
const HARMLESS = ["USAGE", "SHOW DATABASES", "SHOW VIEW"];
const GRANT = /^GRANT (.+?) ON (\*\.\*|[`"]?mysql[`"]?\.\S+) TO /s;
const ROLE_GRANT = /^GRANT ([`"'].*?) TO /s;

const grantsOf = async (read: Read, text: string) => (await read(text)).map((row) => String(Object.values(row)[0]));

/** `show grants` covers the roles that are switched on, so the others are asked for. */
async function allGrants(read: Read): Promise<string[]> {
  const own = await grantsOf(read, "show grants");
  const roles = own.flatMap((grant) => ROLE_GRANT.exec(grant)?.[1] ?? []);
  if (roles.length === 0) return own;
  const [{ version, active } = {}] = await read("select version() as version, current_role() as active");
  if (!String(version).includes("MariaDB"))
    return [...own, ...(await grantsOf(read, `show grants for current_user() using ${roles.join()}`))];

  // MariaDB shows a role's rights only to a session that has it on.
  const setRole = (name: unknown) => read(`set role ${name ? `\`${String(name).replaceAll("`", "``")}\`` : "none"}`);
  const others = await read(`select role_name as name from information_schema.applicable_roles
    where grantee = current_user() and not role_name <=> current_role()`);
  for (const { name } of others) {
    await setRole(name);
    own.push(...(await grantsOf(read, "show grants")));
  }
  if (others.length > 0) await setRole(active);
  return own;
}

export async function checkAdHoc(read: Read): Promise<void> {
  const found = new Set<string>();
  for (const grant of await allGrants(read)) {
    const [, rights, place] = GRANT.exec(grant) ?? [];
    const risky = rights?.split(/, ?/).filter((right) => !HARMLESS.includes(right)) ?? [];
    if (risky.length > 0) found.add(`${risky.slice(0, 10).join(", ")} on ${place}`);
  }
  if (found.size === 0) return;
  throw new UpstreamError(
    serverFault(
      TOO_POWERFUL,
      `adHoc will not run as this database user, who has ${[...found].join("; ")}, directly or through a role. ` +
        "Give it a user of its own: create user reader identified by '…'; grant select, show view on DATABASE.* to reader.",
    ),
  );
}
