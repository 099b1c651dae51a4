import { type Dict, isObject, mapValues, own, parseJson, toList, unique } from "../../../util/json.js";
import type { Item, Snapshot } from "../wire.js";
import { isDict, readJson, writeJson } from "./form/value.js";

/** Whom calls are made as. It is the same for every entry. */
export interface Caller {
  isUser: boolean;
  /** JSON, as it was typed. The boxes for scopes only edit it. */
  claims: string;
  /** Their own credentials, by the header's name. */
  headers: Dict<string>;
}

export const NOBODY: Caller = { isUser: false, claims: '{ "sub": "user-1" }', headers: {} };

/** The claims to send. Throws if they are unfinished. */
export function userOf({ isUser, claims }: Caller): Dict | undefined {
  if (!isUser) return undefined;
  const user = parseJson(claims, readJson);
  if (!isDict(user)) throw new Error('The claims are not a JSON object, such as { "sub": "user-1" }.');
  return user;
}

/** The headers to send: those that have a field, and are not blank. */
export function headersOf({ headers }: Caller, names: string[]): Dict<string> | undefined {
  const given = mapValues(headers, (value, name) => (value && names.includes(name) ? value : undefined));
  return Object.keys(given).length > 0 ? given : undefined;
}

export function nameOfUser(claims: string): string {
  const user = parseJson(claims);
  return isObject(user) && typeof user.sub === "string" ? user.sub : "a user";
}

interface Props {
  item: Item;
  snapshot: Snapshot;
  caller: Caller;
  onChange(caller: Caller): void;
}

export function CallerFields({ item, snapshot: { items, scopeClaim, headers }, caller, onChange }: Props) {
  const { isUser, claims } = caller;
  const user = parseJson(claims, readJson);
  const given = isDict(user) ? user[scopeClaim] : undefined;
  // By custom, these claims hold one text and any other holds a list.
  const isText = ["scope", "scp"].includes(scopeClaim);
  const held = isText && typeof given === "string" ? given.split(" ").filter(Boolean) : toList(given);
  function toggle(scope: string): void {
    const next = held.includes(scope) ? held.filter((other) => other !== scope) : [...held, scope];
    const value = next.length === 0 ? undefined : isText ? next.join(" ") : next;
    onChange({ ...caller, claims: writeJson({ ...(user as Dict), [scopeClaim]: value }, 2) });
  }
  const scopes = unique([item, ...items].flatMap(({ scopes }) => scopes));
  return (
    <div className="caller">
      <label className="check">
        <input type="checkbox" checked={isUser} onChange={() => onChange({ ...caller, isUser: !isUser })} />
        Call as a user
        {item.claims.length > 0 && <span className="muted">needs the claims: {item.claims.join(", ")}</span>}
      </label>
      {isUser && (
        <div className="nested">
          <textarea
            aria-label="Claims as JSON"
            className="code"
            rows={2}
            spellCheck={false}
            value={claims}
            onChange={({ target }) => onChange({ ...caller, claims: target.value })}
          />
          {scopes.length > 0 && (
            <fieldset aria-label="Scopes" disabled={!isDict(user)}>
              {scopes.map((scope) => (
                <label key={scope} className="check code">
                  <input type="checkbox" checked={held.includes(scope)} onChange={() => toggle(scope)} />
                  {scope}
                </label>
              ))}
            </fieldset>
          )}
        </div>
      )}
      {headers.map((name) => (
        <label key={name} className="header">
          {name} <span className="muted">request header</span>
          <input
            type="password"
            autoComplete="off"
            placeholder="not sent, unless dev has it from --header"
            value={own(caller.headers, name) ?? ""}
            onChange={({ target }) => onChange({ ...caller, headers: { ...caller.headers, [name]: target.value } })}
          />
        </label>
      ))}
    </div>
  );
}
