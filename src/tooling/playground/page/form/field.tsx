import { type ReactNode, useId, useState } from "react";
import type { Schema, SchemaObject } from "../../../../schema/walk.js";
import { type Dict, formatPath, own, pick, toList, unique } from "../../../../util/json.js";
import type { Problem } from "../../wire.js";
import { type Control, controlOf, type ObjectControl, type UnionControl } from "./control.js";
import { blankRow, branchOf, canShow, opened, pickedBranches, tagsOf } from "./fit.js";
import { blankOf, ChoiceBox, type ControlProps, JsonBox, NumberBox, TextBox, TimeBox } from "./scalars.js";
import { blankRows, isBlank, isDict, sendsSame, withMember } from "./value.js";
import { boundsOf, branchNames } from "./words.js";

// A field, and the controls that hold other fields.

type Props<C = unknown> = ControlProps & { root: SchemaObject; control: C };

/** The empty value of a control that, left blank, sends nothing. */
const emptyOf = ({ kind }: Control) => own<unknown>({ text: "", list: [] }, kind);

const within = (problems: Problem[], key: string | number) =>
  problems.flatMap(({ path: [first, ...path], text }) => (first === key ? { path, text } : []));

/** Shows the problems that no field within this one has. */
function Problems({ id, problems, keys = [] }: { id: string; problems: Problem[]; keys?: (string | number)[] }) {
  const lines = problems
    .filter(({ path }) => !keys.some((key) => key === path[0]))
    .map(({ path, text }) => (path.length > 0 ? `${formatPath(path)}: ${text}` : text));
  return (
    lines.length > 0 && (
      <p id={`${id}-problems`} className="note error">
        {lines.join("\n")}
      </p>
    )
  );
}

function Action({ word, of, onClick }: { word: string; of: string; onClick(): void }) {
  return (
    <button type="button" className="link" aria-label={`${word} ${of}`} onClick={onClick}>
      {word}
    </button>
  );
}

function Members({ root, id, label, control, value, problems, onChange }: Props<ObjectControl>) {
  if (!isDict(value)) {
    return (
      <>
        <p className="row">
          <Action word="Fill in" of={label} onClick={() => onChange(opened(root, control))} /> {blankOf(control, value)}
        </p>
        <Problems id={id} problems={problems} />
      </>
    );
  }
  const declared = Object.keys(control.properties);
  const required = declared.filter((key) => control.required.includes(key));
  // A key that the schema lacks can come from the JSON view. It is sent, so it is shown.
  const keys = unique([...required, ...declared, ...Object.keys(value)]);
  return (
    <div className={label ? "nested" : undefined}>
      <Problems id={id} problems={problems} keys={keys} />
      {keys.length === 0 && label && <p className="row">empty object</p>}
      {keys.map((key) => (
        <Field
          key={key}
          root={root}
          name={key}
          label={label ? `${label}.${key}` : key}
          schema={own(control.properties, key) ?? true}
          required={control.required.includes(key)}
          value={own(value, key)}
          problems={within(problems, key)}
          onChange={(member) => onChange(withMember(value, key, member))}
        />
      ))}
    </div>
  );
}

function Items({ root, id, label, control, value, problems, onChange }: Props<{ items: Schema }>) {
  const list: unknown[] = Array.isArray(value) ? value : [];
  // A row's controls keep a little state, which must not pass to the row that takes its place.
  const [moves, setMoves] = useState(0);
  function rearrange(next: unknown[]): void {
    setMoves(moves + 1);
    onChange(next.length > 0 ? next : undefined);
  }
  const row = controlOf(root, control.items);
  const newRow = () => (row.kind === "object" ? blankRow(root, row) : undefined);
  function edit(index: number, next: unknown): void {
    // A row that is back as it began is blank again.
    if (row.kind === "object" && isDict(next) && sendsSame(next, opened(root, row))) blankRows.add(next);
    onChange(list.with(index, next));
  }
  // The server counts only the rows that are sent.
  const sent = [...list.keys()].filter((index) => !isBlank(list[index]));
  return (
    <div className={list.length > 0 ? "nested" : undefined}>
      {list.map((item, index) => {
        const path = `${label}[${index}]`;
        const raise = () => rearrange(list.toSpliced(index - 1, 2, item, list[index - 1]));
        return (
          <Field
            key={`${moves} ${index}`}
            root={root}
            name={`[${index}]`}
            label={path}
            schema={control.items}
            value={item}
            problems={within(problems, sent.indexOf(index))}
            onChange={(next) => edit(index, next)}
          >
            {isDict(item) && isBlank(item) && (
              <Action word="Set empty" of={path} onClick={() => onChange(list.with(index, { ...item }))} />
            )}
            {index > 0 && <Action word="Raise" of={path} onClick={raise} />}
            <Action word="Remove" of={path} onClick={() => rearrange(list.toSpliced(index, 1))} />
          </Field>
        );
      })}
      <p className="row">
        <Action word="Add item" of={`to ${label}`} onClick={() => onChange([...list, newRow()])} />{" "}
        {Array.isArray(value) && !isBlank(value) ? list.length === 0 && "empty list" : blankOf(control, value)}
      </p>
      <Problems id={id} problems={problems} keys={[...sent.keys()]} />
    </div>
  );
}

function Branches(props: Props<UnionControl>) {
  const { root, id, label, control, value, problems } = props;
  const branches = control.branches.map((branch) => controlOf(root, branch));
  // The value cannot always tell: a branch may have just been picked, or be like another.
  const [picked, setPicked] = useState(-1);
  const holds = (branch?: Control) => branch && canShow(root, branch, value);
  const isBlankRoot = !label && isDict(value) && Object.keys(value).every((key) => control.shared.includes(key));
  const index = holds(branches[picked]) ? picked : isBlankRoot ? -1 : (branchOf(root, control, value) ?? -1);
  const chosen = branches[index];
  const empty = chosen && emptyOf(chosen);
  function change(at: number, next: unknown): void {
    setPicked(at);
    if (isDict(next) || Array.isArray(next)) pickedBranches.set(next, at);
    props.onChange(next);
  }
  function choose(next: number): void {
    const onChange = (value: unknown) => change(next, value);
    const branch = branches[next];
    const kept: Dict = isDict(value) ? pick(value, control.shared) : {};
    if (branch?.kind === "object") onChange({ ...opened(root, branch), ...kept, ...tagsOf(root, branch) });
    else if (branch?.kind === "choice" && branch.choices.length === 1) onChange(branch.choices[0]?.value);
    else onChange(label ? undefined : kept);
  }
  // What every branch shares is sent even while none is picked.
  const { properties = {}, required = [] } = control.schema;
  const shared = { ...control, kind: "object", properties, required } as const;
  return (
    <>
      <select
        id={id}
        aria-label={`Kind of ${label || "input"}`}
        className={chosen ? "kind" : "kind blank"}
        value={index}
        onChange={({ target }) => choose(Number(target.value))}
      >
        <option value={-1}>
          {label ? blankOf(control, value === null ? null : undefined) : "pick a kind of input"}
        </option>
        {branchNames(root, control).map((name, at) => (
          <option key={at} value={at}>
            {name}
          </option>
        ))}
      </select>
      {chosen && (
        <Body {...props} key={index} id={`${id}-branch`} control={chosen} onChange={(next) => change(index, next)} />
      )}
      {empty !== undefined && value === undefined && (
        <Action word="Set empty" of={label} onClick={() => change(index, empty)} />
      )}
      {!chosen && (isBlankRoot ? <Members {...props} control={shared} /> : <Problems id={id} problems={problems} />)}
    </>
  );
}

function Scalar(props: Props) {
  const { control } = props;
  if (control.kind === "text") return <TextBox {...props} />;
  if (control.kind === "number") return <NumberBox {...props} />;
  if (control.kind === "time") return <TimeBox {...props} format={control.format} />;
  return control.kind === "choice" ? <ChoiceBox {...props} choices={control.choices} /> : <JsonBox {...props} />;
}

/** A value that its control cannot show gets a JSON box, so that all that is sent can be seen. */
export function Body(props: Props) {
  const { root, id, control, value, problems } = props;
  const fits = canShow(root, control, value);
  if (fits && control.kind === "list") return <Items {...props} control={control} />;
  if (fits && control.kind === "object") return <Members {...props} control={control} />;
  if (fits && control.kind === "union") return <Branches {...props} control={control} />;
  return (
    <>
      {fits && control.kind !== "json" ? <Scalar {...props} /> : <JsonBox {...props} />}
      <Problems id={id} problems={problems} />
    </>
  );
}

interface FieldProps extends Pick<Props, "root" | "label" | "value" | "problems" | "onChange"> {
  name: string;
  schema: Schema;
  required?: boolean;
  /** A list's own actions, which take the place of Unset. */
  children?: ReactNode;
}

function Field({ name, schema, required, children, ...props }: FieldProps) {
  const { root, label, value, onChange } = props;
  const id = useId();
  // Unsetting must also forget the branch that was picked.
  const [resets, setResets] = useState(0);
  const set = (next: unknown) => () => {
    setResets(resets + 1);
    onChange(next);
  };
  const control = controlOf(root, schema);
  const { title, description, type, format } = control.schema;
  const empty = emptyOf(control);
  const isTitled = title && title.toLowerCase().replace(/[ _-]/g, "") !== name.toLowerCase().replace(/[ _-]/g, "");
  return (
    <div className="field">
      <div className="heading">
        <label htmlFor={id}>
          {name}
          {required && <abbr title="required">*</abbr>}
        </label>
        <span className="muted">
          {[
            format ?? toList(type).join(" or "),
            ...boundsOf(control.schema),
            isTitled && title,
            isDict(value) && isBlank(value) && "not sent",
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
        {empty !== undefined && value === undefined && <Action word="Set empty" of={label} onClick={set(empty)} />}
        {control.nullable && value !== null && <Action word="Set null" of={label} onClick={set(null)} />}
        {children ?? (value !== undefined && <Action word="Unset" of={label} onClick={set(undefined)} />)}
      </div>
      {description && <p className="about">{description}</p>}
      <Body {...props} key={resets} id={id} control={control} />
    </div>
  );
}
