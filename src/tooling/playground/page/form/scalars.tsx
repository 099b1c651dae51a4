import type { Problem } from "../../wire.js";
import type { Choice, Control } from "./control.js";
import { isSame } from "./fit.js";
import { PICKERS, withPicked } from "./time.js";
import { isNumeral, readJson, readNumber, Typed, writeJson } from "./value.js";

// The controls that hold one value. Emptying one leaves its value out.

export interface ControlProps {
  id: string;
  /** The field's path, which is its accessible name. */
  label: string;
  control: Control;
  value: unknown;
  /** The server's objections to it, by their paths within it. */
  problems: Problem[];
  onChange(value: unknown): void;
}

const textOf = (value: unknown) => (value instanceof Typed ? value.text : String(value ?? ""));
const rowsFor = (text: string, least: number) => Math.min(Math.max(text.split("\n").length, least), 12);

/** Says what a control that looks blank stands for. */
export function blankOf({ schema }: Control, value: unknown): string {
  if (value === null) return "null";
  if (value === "") return "empty text";
  return schema.default === undefined ? "not sent" : `not sent; defaults to ${JSON.stringify(schema.default)}`;
}

const invalid = (id: string, problems: Problem[]) =>
  problems.length > 0 ? { "aria-invalid": true, "aria-describedby": `${id}-problems` } : {};

const common = ({ id, label, control, value, problems }: ControlProps) => ({
  id,
  "aria-label": label,
  ...invalid(id, problems),
  placeholder: blankOf(control, value),
  spellCheck: false,
  autoComplete: "off",
  autoCapitalize: "off",
});

export function TextBox(props: ControlProps) {
  const text = textOf(props.value);
  return (
    <textarea
      {...common(props)}
      rows={rowsFor(text, 1)}
      value={text}
      onChange={({ target }) => props.onChange(target.value || undefined)}
    />
  );
}

function typing({ onChange }: ControlProps, read: Typed["read"]) {
  return ({ target }: { target: { value: string } }) =>
    onChange(target.value ? new Typed(target.value, read) : undefined);
}

/** A browser's number input would round, and would drop what it cannot read. */
export function NumberBox(props: ControlProps) {
  const text = textOf(props.value);
  return (
    <>
      <input {...common(props)} value={text} onChange={typing(props, readNumber)} />
      {text && !isNumeral(text) && <p className="note">Not a JSON number, so it is sent as text.</p>}
    </>
  );
}

export function JsonBox(props: ControlProps) {
  const { value } = props;
  const text = value instanceof Typed && value.read === readJson ? value.text : writeJson(value, 2);
  return (
    <textarea
      {...common(props)}
      placeholder={`JSON, ${blankOf(props.control, value)}`}
      className="code"
      rows={rowsFor(text, 2)}
      value={text}
      onChange={typing(props, readJson)}
    />
  );
}

/** The text is the value, so that one can be pasted. The browser's picker only fills it in. */
export function TimeBox({ format, ...props }: ControlProps & { format: keyof typeof PICKERS }) {
  const { type, shown, read } = PICKERS[format];
  const text = textOf(props.value);
  const sent = props.value instanceof Typed ? String(props.value.read(text)) : text;
  return (
    <>
      <div className="pair">
        <input {...common(props)} value={text} onChange={typing(props, read)} />
        <input
          type={type}
          aria-label={`Pick ${props.label}`}
          max={{ date: "9999-12-31", time: undefined, "date-time": "9999-12-31T23:59" }[format]}
          value={shown.exec(sent)?.[0] ?? ""}
          onChange={({ target }) =>
            props.onChange(target.value ? new Typed(withPicked(text, target.value), read) : undefined)
          }
        />
      </div>
      {sent !== text && <p className="note">Sent as {sent}</p>}
    </>
  );
}

export function ChoiceBox({
  id,
  label,
  control,
  choices,
  value,
  problems,
  onChange,
}: ControlProps & { choices: Choice[] }) {
  // Quotes tell "1" from 1, and show a string that is blank.
  const isWords = choices.every(({ value }) => typeof value === "string" && value.trim() === value && value !== "");
  const index = choices.findIndex((choice) => isSame(choice.value, value));
  return (
    <select
      id={id}
      aria-label={label}
      {...invalid(id, problems)}
      className={index < 0 ? "blank" : undefined}
      value={index}
      onChange={({ target }) => onChange(choices[Number(target.value)]?.value)}
    >
      <option value={-1}>{blankOf(control, index < 0 ? value : undefined)}</option>
      {choices.map(({ value, label }, at) => (
        <option key={at} value={at}>
          {label ?? (isWords ? String(value) : JSON.stringify(value))}
        </option>
      ))}
    </select>
  );
}
