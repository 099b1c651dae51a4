import { useLayoutEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import type { Snapshot } from "../wire.js";
import { useSnapshot } from "./api.js";
import { NOBODY } from "./caller.js";
import { Entry } from "./entry.js";
import { hashOf, nameIn, Sidebar } from "./sidebar.js";

function Problems({ snapshot: { problems, failed, server } }: { snapshot: Snapshot }) {
  if (problems.length === 0) return null;
  const failure = server ? "The edit did not load. Calls go to the last good version." : "The project does not load.";
  return (
    <section role="alert" className={failed ? "banner failed" : "banner"}>
      <h2>{failed ? failure : "The project loaded, with problems."}</h2>
      <pre>{problems.join("\n\n")}</pre>
    </section>
  );
}

function App() {
  const { snapshot, isLost } = useSnapshot();
  const [hash, setHash] = useState(location.hash);
  const [caller, setCaller] = useState(NOBODY);
  const main = useRef<HTMLElement>(null);
  function open(next: string): void {
    setHash(next);
    // Without this, the keyboard would have to pass the whole list to reach the form.
    main.current?.focus();
    main.current?.scrollTo(0, 0);
  }
  useLayoutEffect(() => {
    const follow = () => location.hash === hash || open(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  });
  const { items, server } = snapshot;
  const first = items.find(({ kind }) => kind === "tool") ?? items[0];
  const chosen = hash ? items.find((item) => hashOf(item) === hash) : first;
  // The address keeps the entry, or an edit could put another in its place, whose calls are real.
  useLayoutEffect(() => {
    if (hash || !chosen || location.hash) return;
    history.replaceState(null, "", hashOf(chosen));
    setHash(hashOf(chosen));
  });
  return (
    <>
      <Sidebar snapshot={snapshot} chosen={chosen} onOpen={open} />
      <main ref={main} tabIndex={-1}>
        {isLost && (
          <p role="alert" className="banner failed">
            The server has stopped. Run <code>toolsheet dev</code> again, and open the address that it prints.
          </p>
        )}
        <Problems snapshot={snapshot} />
        {chosen && (
          <Entry key={hashOf(chosen)} item={chosen} snapshot={snapshot} caller={caller} onCaller={setCaller} />
        )}
        {server && !chosen && (
          <p className="card empty">
            {hash
              ? `The ${nameIn(hash)} is gone from the manifest. Pick an entry from the list.`
              : "Add a tool, a resource or a prompt under manifest/."}
          </p>
        )}
      </main>
    </>
  );
}

createRoot(document.getElementById("app") ?? document.body).render(<App />);
