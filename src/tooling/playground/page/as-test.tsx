import { useEffect, useState } from "react";
import { messageOf } from "../../../util/errors.js";
import type { Snippet } from "../wire.js";
import { ask } from "./api.js";

/** Copies or saves a finished call as a test. */
export function AsTest({ id, revision }: { id: string; revision: number }) {
  const [snippet, setSnippet] = useState<Snippet>();
  const [isOpen, setOpen] = useState(false);
  const [isSaving, setSaving] = useState(false);
  const [notice, setNotice] = useState<{ text: string; failed?: boolean }>();
  const fail = (error: unknown) => setNotice({ text: messageOf(error), failed: true });
  const path = `test?id=${id}`;
  // The text is laid out for the file, which a revision may have changed.
  useEffect(() => {
    const stop = new AbortController();
    if (isOpen)
      ask<Snippet>(path, { signal: stop.signal }).then(setSnippet, (error) => stop.signal.aborted || fail(error));
    return () => stop.abort();
  }, [path, revision, isOpen]);

  async function copy(): Promise<void> {
    const coming = ask<Snippet>(path, {});
    // Safari copies only during a click, so the clipboard is given the promise.
    const blob = coming.then((snippet) => new Blob([snippet?.text ?? ""], { type: "text/plain" }));
    const [made, copied] = await Promise.allSettled([
      coming,
      navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]),
      blob,
    ]);
    if (made.status === "rejected") fail(made.reason);
    else if (copied.status === "rejected") fail("The browser did not allow it. Copy it from below.");
    else setNotice({ text: `Copied. ${made.value?.hint}` });
  }
  async function save(): Promise<void> {
    setSaving(true);
    setNotice(undefined);
    await ask<string>(path, { method: "POST" }).then((text = "") => setNotice({ text }), fail);
    setSaving(false);
  }
  return (
    <>
      <div className="actions">
        <button type="button" className="small" onClick={copy}>
          Copy as test
        </button>
        <button type="button" className="small" disabled={isSaving} onClick={save}>
          Save as test
        </button>
      </div>
      <p aria-live="polite" className={notice?.failed ? "notice error" : "notice ok"}>
        {notice?.text}
      </p>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>As a manifest test</summary>
        {snippet && <p className="muted">{snippet.hint}</p>}
        {snippet && <pre>{snippet.text}</pre>}
      </details>
    </>
  );
}
