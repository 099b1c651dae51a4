// Guards the statements that callers write. They run in a read-only transaction that is always rolled back, by the
// extended protocol, which refuses a second statement.

import { UpstreamError } from "../../../util/errors.js";
import { serverFault } from "../../../util/words.js";
import type { Read } from "../dialect.js";
import { ONLY_QUERIES, TOO_POWERFUL } from "../errors.js";
import { POSTGRES, wordsOf } from "../lexer.js";
import type { Step } from "./batch.js";

const QUERY = /^(select|with|values|table|explain|show)$/;

/** Some statements, such as `prepare transaction` and `do`, have effects that read-only does not stop. */
export function refuseAllButQueries(text: string): void {
  for (const word of wordsOf(text, POSTGRES)) {
    if (QUERY.test(word)) return;
    if (word !== "(") break;
  }
  throw new Error(ONLY_QUERIES);
}

/**
 * Before version 16, a query can reset `transaction_read_only` and then call a function that writes. The rollback undoes
 * that, and this step finds it, so that the caller is not told of a change that was not kept.
 */
export function writeGuard(): { step: Step; throwIfWritten(): void } {
  let hasWritten = false;
  const onRow = (_: string[], [id]: unknown[]) => {
    hasWritten = id !== null;
    return true;
  };
  return {
    step: { text: "select pg_catalog.txid_current_if_assigned()", onRow },
    throwIfWritten() {
      if (hasWritten) throw new Error("the query left its read-only transaction, and was rolled back");
    },
  };
}

// A statement can take on any role that its user is a member of. dblink opens a connection that is not read-only, and a
// replication slot outlives a rollback.
const POWERS = `with roles as (select oid, rolname, rolsuper, rolreplication from pg_roles where pg_has_role(session_user, oid, 'member'))
  select 'is a superuser' as power from roles where rolsuper
  union all select 'has replication rights' from roles where rolreplication
  union all select 'is in ' || rolname from roles
    where rolname in ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
  union all select 'may run ' || proname from pg_proc
    where proname in ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_stat_file', 'lo_import', 'lo_export',
      'dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u')
    and exists (select from roles where has_function_privilege(roles.oid, pg_proc.oid, 'execute'))
  limit 1`;

export async function checkAdHoc(read: Read): Promise<void> {
  const [found] = await read(POWERS);
  if (!found) return;
  const revoke = /^may run /.test(String(found.power)) ? " Revoke that from the user, and from public." : "";
  throw new UpstreamError(
    serverFault(
      TOO_POWERFUL,
      `adHoc is refused, because the database user ${found.power}, and so could reach files, programs or other connections.${revoke} Use a user of its own: create role reader login password '…'; grant usage on schema public to reader; grant select on all tables in schema public to reader;`,
    ),
  );
}
