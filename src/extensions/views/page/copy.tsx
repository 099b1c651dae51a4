import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** The CSV as text to copy, for a host that saves no files. */
export function CopyBox({ text, onClose }: { text: string; onClose(): void }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const [copied, setCopied] = useState<{ text: string; isDone: boolean }>();
  function select() {
    area.current?.focus();
    area.current?.select();
    area.current?.scrollTo(0, 0);
  }
  useLayoutEffect(select, []);

  function copy() {
    select();
    // `navigator.clipboard` needs a permission that a sandbox may lack, and this does not.
    setCopied({ text, isDone: document.execCommand("copy") });
  }
  const outcome = copied?.isDone ? "Copied." : "Press Ctrl+C or ⌘C to copy the text.";
  return (
    <section class="copy" aria-label="CSV" onKeyDown={({ key }) => key === "Escape" && onClose()}>
      <div class="tools">
        <p class="note" role="status">
          {copied?.text === text ? outcome : "No file was saved, so here is the CSV to copy."}
        </p>
        <button type="button" onClick={copy}>
          Copy
        </button>
        <button type="button" onClick={onClose}>
          Hide
        </button>
      </div>
      <textarea ref={area} aria-label="The rows as CSV" rows={6} readOnly value={text} />
    </section>
  );
}
