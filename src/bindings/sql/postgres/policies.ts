// Refuses a statement with `settings` if its user could get past row-level security. The check travels in the
// statement's own batch, after the settings, so it judges the role that the statement runs as and costs no round trip.

import type { Dict } from "../../../util/json.js";
import { serverFault } from "../../../util/words.js";
import { UnguardedError } from "../errors.js";
import type { Step } from "./batch.js";

/** How long a search of the views and partitions stands for. It costs several times as much as one of the tables. */
const RECHECK_MILLISECONDS = 1000;

const MAY_USE = "(has_any_column_privilege(c.oid, 'select, insert, update') or has_table_privilege(c.oid, 'delete'))";

/** `row_security_active` knows of owners, superusers, `bypassrls`, and `enable` and `force row level security`. */
const TABLES = `select 'table', c.oid, c.oid, c.oid from (select polrelid as oid from pg_policy) c
  where not row_security_active(c.oid) and ${MAY_USE}`;

// A partition or a parent has the table's rows, but not its policies. A view reads its tables as its owner, unless it is
// `security_invoker`, and a materialized view holds what its owner saw. Other views pass on what those give them.
const INDIRECT = `with recursive family(oid, guarded) as (
    select polrelid, polrelid from pg_policy
    union select kin.other, f.guarded from family f
      join (select inhparent, inhrelid from pg_inherits union all select inhrelid, inhparent from pg_inherits)
        kin(one, other) on kin.one = f.oid
      where kin.other not in (select polrelid from pg_policy)
  ), readers(oid, guarded, cause, is_table) as (
    select oid, guarded, null::oid, true from family
    union select v.oid, r.guarded, coalesce(r.cause, case
        when v.relkind = 'm' then v.oid
        when not r.is_table then null
        when exists (select from pg_options_to_table(v.reloptions)
          where case option_name when 'security_invoker' then option_value::boolean end) then null
        when exists (select from pg_roles o, pg_class t where o.oid = v.relowner and t.oid = r.oid
          and (o.rolsuper or o.rolbypassrls or not t.relrowsecurity
            or not t.relforcerowsecurity and pg_has_role(o.oid, t.relowner, 'usage'))) then v.oid end), false
      from readers r, lateral (select distinct ev_class from pg_depend d join pg_rewrite w on w.oid = d.objid
        where d.refclassid = 'pg_class'::regclass and d.refobjid = r.oid and d.classid = 'pg_rewrite'::regclass
          and ev_type = '1' and ev_class <> r.oid) w
      join pg_class v on v.oid = w.ev_class
  )
  select case when r.is_table then 'relative' else 'view' end, c.oid, r.guarded, coalesce(r.cause, c.oid)
  from readers r join pg_class c on c.oid = r.oid
  where (r.cause is not null or r.is_table and not row_security_active(c.oid))
    and has_schema_privilege(c.relnamespace, 'usage') and ${MAY_USE}`;

/** The finding is sent first. Its second copy divides by zero, so that the server skips the rest of the batch. */
const stopAtFirst = (findings: string) => `/* toolsheet: fails if the user could pass a row-level policy */
  select kind, used::regclass::text, guarded::regclass::text, cause::regclass::text, quote_ident(current_user),
    (select case when rolsuper then 'superuser' when rolbypassrls then 'bypassrls' end
      from pg_roles where rolname = current_user),
    (select case when relkind = 'm' then 'stored' when kind = 'table' and not relrowsecurity then 'disabled' end
      from pg_class where oid = cause),
    1 / generate_series(1, 0, -1)
  from (${findings} limit 1) found(kind, used, guarded, cause)`;

const [QUICK, FULL] = [stopAtFirst(TABLES), stopAtFirst(`${TABLES} union all (${INDIRECT})`)];

function reasonOf([kind, used, guarded, cause, user, power, state]: unknown[]): string {
  const revoke = `revoke all on ${used} from ${user}, and from public and its roles`;
  const other = "connect as another user, or name one as `role` in the settings";
  if (kind === "relative")
    return `${used} shares rows with ${guarded}, but not its policies. Run \`alter table ${used} enable row level security\`, or ${revoke}`;
  if (state === "stored")
    return `the materialized view ${cause} holds rows of ${guarded}, which no policy filters. Run \`revoke all on ${used} from ${user}\`, and the same for public and its roles`;
  if (kind === "view")
    return `the view ${cause} reads ${guarded} as its owner, whom the policies do not bind. Run \`alter view ${cause} set (security_invoker = true)\`, give it an owner whom they bind, or ${revoke}`;
  if (state === "disabled")
    return `the policies of ${used} are switched off. Run \`alter table ${used} enable row level security\``;
  if (power === "superuser") return `it is a superuser, and passes the policies of ${used}. So ${other}`;
  if (power === "bypassrls")
    return `it has bypassrls, and passes the policies of ${used}. Run \`alter role ${user} nobypassrls\`, ${other}`;
  return `it has the rights of the owner of ${used}, and passes its policies. Run \`alter table ${used} force row level security\`, ${other}`;
}

function refuse(_: string[], finding: unknown[]): never {
  throw new UnguardedError(
    serverFault(
      "The query was refused, because the database would not limit its rows to this caller.",
      `The database user ${finding[4]} is refused, because \`settings\` would not limit its rows: ${reasonOf(finding)}.`,
    ),
  );
}

/** Gives the step that checks a statement with these settings. One source's connections share it. */
export type PolicyCheck = (settings: Dict<string>) => Step;

export function policyCheck(): PolicyCheck {
  let [passed, since] = [new Set<string>(), 0];
  return (settings) => {
    const now = performance.now();
    if (now - since > RECHECK_MILLISECONDS) [passed, since] = [new Set(), now];
    // Only PostgreSQL's own settings, whose names have no dot, can change the user.
    const user = JSON.stringify(Object.entries(settings).filter(([name]) => !name.includes(".")));
    const current = passed;
    return { text: current.has(user) ? QUICK : FULL, onRow: refuse, onDone: () => void current.add(user) };
  };
}
