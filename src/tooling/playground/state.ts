import type { App } from "../../app/app.js";
import type { Redactor } from "../../app/redact.js";
import { inputForClients } from "../../manifest/added-arguments.js";
import { namedEntries } from "../../manifest/projects.js";
import type { Action, Entry, Mask } from "../../manifest/types.js";
import type { Item, Snapshot } from "./wire.js";

/** A rule of thumb: each model has a tokenizer of its own. */
const BYTES_PER_TOKEN = 4;

function describeStep([name, { binding, traits, callee }]: [string, Action]): string {
  const target = callee?.tool ?? traits.module ?? traits.source;
  return `${name}: ${binding} ${target ?? ""}`.trim();
}

const describeMask = ({ fields, unless }: Mask) => fields.join(", ") + (unless ? ` (unless ${unless.join(" ")})` : "");

function itemOf({ kind, name, uri, listing, input, added, internal, action, middleware = [] }: Entry): Item {
  return {
    kind,
    name,
    uri,
    listing,
    input: inputForClients({ input, added }),
    tokens: internal ? 0 : Math.ceil(Buffer.byteLength(JSON.stringify(listing)) / BYTES_PER_TOKEN),
    internal,
    transaction: action.beside?.transaction as string | undefined,
    steps: Object.entries(action.steps ?? {}).map(describeStep),
    middleware,
    masks: action.masks?.map(describeMask) ?? [],
  };
}

/** The project as the playground sees it: what is served, if anything is, and what is wrong. */
export class ProjectState {
  app?: App;
  #problems: string[] = [];
  #failed = false;
  #revision = 0;

  constructor(readonly redactor: Redactor) {}

  report(problems: string[], failed: boolean): void {
    this.#problems = problems;
    this.#failed = failed;
    this.#revision++;
  }

  /** Gives nothing if the revision that the page has is still the latest. */
  snapshotAfter(known: string | null): Snapshot | undefined {
    if (known === String(this.#revision)) return undefined;
    const manifest = this.app?.manifest;
    return {
      revision: this.#revision,
      server: manifest?.server.info,
      items: manifest ? namedEntries(manifest).map(itemOf) : [],
      problems: this.#problems.map((text) => this.redactor.text(text)),
      failed: this.#failed,
    };
  }
}
