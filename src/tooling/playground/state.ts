import type { App } from "../../app/app.js";
import type { Redactor } from "../../app/redact.js";
import { inputForClients } from "../../manifest/added-arguments.js";
import { namedEntries } from "../../manifest/projects.js";
import { requestHeadersOf } from "../../manifest/request-headers.js";
import { type Action, actionsOf, type Entry, type Mask } from "../../manifest/types.js";
import { scopeRulesOf } from "../../node/auth/settings.js";
import { toList, unique } from "../../util/json.js";
import type { Item, Load, Snapshot } from "./wire.js";

/** A rule of thumb: each model has a tokenizer of its own. */
const BYTES_PER_TOKEN = 4;

function describeStep([name, { binding, traits, callee }]: [string, Action]): string {
  const target = callee?.tool ?? traits.module ?? traits.source;
  return `${name}: ${binding} ${target ?? ""}`.trim();
}

const describeMask = ({ fields, unless }: Mask) => fields.join(", ") + (unless ? ` (unless ${unless.join(" ")})` : "");

function itemOf(entry: Entry, redactor: Redactor): Item {
  const { kind, name, uri, listing, internal, action, middleware = [], scopes = [], claims = [], tests = {} } = entry;
  const lifting = actionsOf(entry).flatMap(({ masks = [] }) => masks.flatMap(({ unless = [] }) => unless));
  const json = (value: unknown) => JSON.stringify(redactor.data(value));
  return {
    kind,
    name,
    uri,
    listing,
    input: inputForClients(entry),
    tokens: internal ? 0 : Math.ceil(Buffer.byteLength(JSON.stringify(listing)) / BYTES_PER_TOKEN),
    internal,
    transaction: action.beside?.transaction as string | undefined,
    steps: Object.entries(action.steps ?? {}).map(describeStep),
    middleware,
    masks: action.masks?.map(describeMask) ?? [],
    scopes: unique([...scopes, ...lifting]),
    claims: unique(claims.map((path) => path.join("."))),
    tests: Object.entries(tests).map(([name, { input = {}, user, live }]) => ({
      name,
      input: json(input),
      user: user && json(user),
      isLive: live,
    })),
  };
}

/** The project as the playground sees it: what is served, if anything is, and what is wrong. */
export class ProjectState {
  app?: App;
  #problems: string[] = [];
  load: Load = { revision: 0, failed: false };

  constructor(readonly redactor: Redactor) {}

  report(problems: string[], failed: boolean): void {
    this.#problems = problems;
    this.load = { revision: this.load.revision + 1, failed };
  }

  /** Gives nothing if the revision that the page has is still the latest. */
  snapshotAfter(known: string | null): Snapshot | undefined {
    if (known === String(this.load.revision)) return undefined;
    const manifest = this.app?.manifest;
    return {
      ...this.load,
      server: manifest?.server.info,
      items: manifest ? namedEntries(manifest).map((entry) => itemOf(entry, this.redactor)) : [],
      problems: this.#problems.map((text) => this.redactor.text(text)),
      headers: requestHeadersOf(Object.values(manifest?.sourceTraits ?? {})),
      scopeClaim: toList(this.app && scopeRulesOf(this.app.current).scopesFrom)[0] ?? "scope",
    };
  }
}
