import { type ReactNode, useLayoutEffect, useState } from "react";
import { messageOf } from "../../../util/errors.js";
import { valueAt } from "../../../util/json.js";
import type { Problem } from "../wire.js";
import { Fields } from "./form/fields.js";
import { initial } from "./form/fit.js";
import { asSent, readJson, sendsSame, Typed, writeJson } from "./form/value.js";
import type { Draft } from "./use-draft.js";

interface Props {
  draft: Draft;
  onChange(change: Partial<Draft>): void;
  /** The input that the server last refused, and why. */
  refused?: { input: unknown; problems: Problem[] };
  /** May throw, to say why nothing was sent. */
  onSubmit(input: unknown): void;
  buttons: ReactNode;
  /** What follows the fields. */
  children: ReactNode;
}

/** An entry's arguments, as a form or as JSON. Neither stops bad input from being sent. */
export function Input({ draft, onChange, refused, onSubmit, buttons, children }: Props) {
  const { schema, value, text, generation = 0 } = draft;
  const [fault, setFault] = useState("");

  function withJson(use: (json: string) => void): void {
    setFault("");
    try {
      use(writeJson(text === undefined ? value : new Typed(text, readJson), 2) || "{}");
    } catch (error) {
      setFault(messageOf(error));
    }
  }
  const submit = () => withJson((json) => onSubmit(readJson(json)));
  const showJson = () => text !== undefined || withJson((json) => onChange({ text: json }));
  // Unless the JSON was edited, the form comes back with its picked branches and blank rows.
  const formValue = (json: string) => (sendsSame(readJson(json), value) ? value : readJson(json));
  const showForm = () =>
    text === undefined || withJson((json) => onChange({ value: formValue(json), text: undefined }));
  function clear(): void {
    const blank = initial(schema);
    onChange({ value: blank, text: text === undefined ? undefined : writeJson(blank, 2), generation: generation + 1 });
    setFault("");
  }
  // The focus may be anywhere: on the list, or on a button that has just gone.
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
      if (event.target instanceof Element && event.target.closest(".question")) return;
      event.preventDefault();
      if (!event.repeat) submit();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
  // A problem stays beside its field until that is edited.
  const current = refused && asSent(value);
  const problems = refused?.problems.filter(({ path }) =>
    sendsSame(valueAt(current, path), valueAt(refused.input, path)),
  );

  return (
    <section className="card" aria-label="Input">
      <header>
        <h2>Input</h2>
        <button type="button" className="link" onClick={clear}>
          Clear
        </button>
        <div className="switch">
          <button type="button" aria-pressed={text === undefined} onClick={showForm}>
            Form
          </button>
          <button type="button" aria-pressed={text !== undefined} onClick={showJson}>
            JSON
          </button>
        </div>
      </header>
      <form
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          submit();
        }}
      >
        {text === undefined ? (
          <Fields
            key={generation}
            schema={schema}
            value={value}
            problems={problems}
            onChange={(next) => onChange({ value: next })}
          />
        ) : (
          <textarea
            aria-label="Input as JSON"
            className="code whole"
            rows={10}
            spellCheck={false}
            value={text}
            onChange={({ target }) => onChange({ text: target.value })}
          />
        )}
        {children}
        <div className="send">
          {fault && (
            <p className="error" role="alert">
              {fault}
            </p>
          )}
          {buttons}
        </div>
      </form>
    </section>
  );
}
