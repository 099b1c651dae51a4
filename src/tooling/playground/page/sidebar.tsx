import { useEffect, useRef, useState } from "react";
import type { Item, Snapshot } from "../wire.js";
import { matching } from "./filter.js";

const SECTIONS = { tool: "Tools", resource: "Resources", prompt: "Prompts" };

export const hashOf = ({ kind, name }: Item) => `#${kind}/${encodeURIComponent(name)}`;
/** The entry that an address names, in words. Unlike `decodeURIComponent`, this reads any text. */
export const nameIn = (hash: string) => new URLSearchParams(`=${hash.slice(1)}`).get("")?.replace(/\/(.*)/, ' "$1"');
const tokensOf = (items: Item[]) => items.reduce((sum, { tokens }) => sum + tokens, 0).toLocaleString("en");

const hasModifier = (event: Pick<KeyboardEvent, "ctrlKey" | "metaKey" | "shiftKey">) =>
  event.ctrlKey || event.metaKey || event.shiftKey;

/** Lets a long name wrap between its words. */
const breakable = (name: string) => name.split(/(?<=_)/).flatMap((word, index) => [word, <wbr key={index} />]);

interface Props {
  snapshot: Snapshot;
  chosen?: Item;
  onOpen(hash: string): void;
}

export function Sidebar({ snapshot: { server, items }, chosen, onOpen }: Props) {
  const [filter, setFilter] = useState("");
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.key !== "/" || document.activeElement?.matches("input, textarea, select")) return;
      event.preventDefault();
      box.current?.select();
      box.current?.focus();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  const shown = matching(items, filter);
  const sections = Object.entries(SECTIONS)
    .map(([kind, title]) => ({ title, members: shown.filter((item) => item.kind === kind) }))
    .filter(({ members }) => members.length > 0);
  const [first] = shown;
  function open(item: Item): void {
    location.assign(hashOf(item));
    // `hashchange` comes later, and the next key must not reach the entry before this one.
    onOpen(hashOf(item));
  }
  const link = useRef<HTMLAnchorElement>(null);
  const chosenHash = chosen && hashOf(chosen);
  useEffect(() => void link.current?.scrollIntoView({ block: "nearest" }), [chosenHash]);

  return (
    <aside>
      <p className="brand">
        {server?.name ?? "toolsheet"} <span className="muted">{server?.version}</span>
      </p>
      <input
        ref={box}
        type="search"
        aria-label="Filter"
        placeholder="Filter (press /)"
        value={filter}
        onChange={({ target }) => setFilter(target.value)}
        onKeyDown={(event) => event.key === "Enter" && !hasModifier(event) && first && open(first)}
      />
      {/* The key scrolls the list back to its best match. */}
      <nav key={filter}>
        {sections.map(({ title, members }) => (
          <section key={title}>
            <h2>
              {title} <span>~{tokensOf(members)}</span>
            </h2>
            {members.map((item) => (
              <a
                key={item.name}
                href={hashOf(item)}
                onClick={(event) => hasModifier(event) || open(item)}
                aria-current={item === chosen}
                ref={item === chosen ? link : undefined}
              >
                <span>{breakable(item.name)}</span>{" "}
                <span className="muted">{item.internal ? "internal" : `~${item.tokens}`}</span>
              </a>
            ))}
          </section>
        ))}
        {!first && filter && <p className="muted">Nothing matches.</p>}
      </nav>
      <footer className="muted">All definitions: about {tokensOf(items)} tokens</footer>
    </aside>
  );
}
