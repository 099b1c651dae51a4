// Runs a call of `describe`.

import { NotFoundError } from "../../api/errors.js";
import { type BindContext, type Handler, scopeOf } from "../../app/binding.js";
import type { OpenTransaction } from "../../app/effects/transaction.js";
import { data } from "../../app/value/value.js";
import { compileData } from "../../manifest/template.js";
import { asText, clip, suggest } from "../../util/text.js";
import type { Database } from "./database.js";
import type { Table } from "./dialect.js";
import { queryError } from "./errors.js";
import { transactionOf } from "./request.js";
import type { SqlSpec } from "./spec.js";

/** Leaves out whatever is empty, since a model pays for every word. */
function compact({ name, isView, comment, columns, primaryKey, foreignKeys }: Table) {
  return {
    name,
    view: isView || undefined,
    comment: comment || undefined,
    columns: (columns ?? []).map(({ name, type, nullable, comment }) => ({
      name,
      type,
      notNull: !nullable || undefined,
      comment: comment || undefined,
    })),
    primaryKey: primaryKey?.length ? primaryKey : undefined,
    foreignKeys: foreignKeys?.length ? foreignKeys : undefined,
  };
}

/** A table whose columns do not fit is given by its name alone, so that a model can still ask for it. */
function withinRoom(tables: Table[], room: number) {
  const sizeOf = (value: unknown) => JSON.stringify(value).length + 1;
  let left = room - sizeOf({ tables: [], truncated: false });
  const named = tables.filter(({ name }) => {
    left -= sizeOf({ name });
    return left >= 0;
  });
  let truncated = named.length < tables.length;
  const described = named.map((table) => {
    const whole = compact(table);
    left -= sizeOf(whole) - sizeOf({ name: table.name });
    truncated ||= left < 0;
    return left < 0 ? { name: table.name } : whole;
  });
  return { tables: described, truncated };
}

/** Brackets go too, since they are quotes in SQLite, and escape a file's name in DuckDB. */
const plain = (name: string) => name.replace(/["'`[\]]/g, "").toLowerCase();

function isNamed({ name, schema }: Table, wanted: string): boolean {
  return (schema ? [name, `${schema}.${name}`] : [name]).map(plain).includes(plain(wanted));
}

export function describeHandler({ source, describe, settings }: SqlSpec, bound: BindContext<Database>): Handler {
  const nameIn = compileData(typeof describe === "string" ? describe : undefined);
  const room =
    bound.isShown && !bound.isRead && !bound.entry.added?.cursor ? bound.limits.result : Number.POSITIVE_INFINITY;
  return async (input, context, call) => {
    const [scope, database] = [scopeOf(input, context, call), await bound.door.open<Database>(source)];
    const transaction = transactionOf(call, source);
    const all = await bound.door.send<Table[]>(call, {
      source,
      what: `a description of "${source}"`,
      writes: false,
      transaction: transaction as OpenTransaction | undefined,
      identity: () => [`describe ${source}`, ""],
      send: async () =>
        (await database?.describe(
          context.signal,
          database.settingsFor(scope, settings),
          await transaction?.session(),
          call.requester.caller?.id,
        )) ?? [],
      canned: {
        sent: () => ({ sql: "describe" }),
        read({ rows = [], error }) {
          if (error !== undefined) throw queryError(error);
          return rows.map((row) => ({ ...row, name: String(row.name) }));
        },
        write: (tables) => ({ rows: tables.map((table) => ({ ...table })) }),
      },
    });
    const wanted = asText(nameIn(scope) ?? "");
    const tables = wanted ? all.filter((table) => isNamed(table, wanted)) : all;
    if (wanted && tables.length === 0) {
      const names = all.map(({ name }) => name);
      throw new NotFoundError(`There is no table "${clip(wanted, 200)}". ${suggest(wanted, names)}`);
    }
    return data(JSON.parse(JSON.stringify(withinRoom(tables, room))));
  };
}
