import { useId } from "react";
import type { SchemaObject } from "../../../../schema/walk.js";
import type { Problem } from "../../wire.js";
import { controlOf } from "./control.js";
import { Body } from "./field.js";
import { isDict } from "./value.js";

/** The fields of a whole schema. They add nothing to `value` and check nothing: the server judges the input. */
export function Fields({
  schema,
  value,
  problems = [],
  onChange,
}: {
  schema: SchemaObject;
  value: unknown;
  problems?: Problem[];
  onChange(value: unknown): void;
}) {
  const id = useId();
  const control = controlOf(schema, schema);
  const takesNothing = control.kind === "object" && Object.keys(control.properties).length === 0;
  if (takesNothing && isDict(value) && Object.keys(value).length === 0) return <p className="muted">No arguments.</p>;
  const label = control.kind === "json" ? "Arguments" : "";
  return (
    <Body
      root={schema}
      id={id}
      label={label}
      control={control}
      value={value}
      problems={problems}
      onChange={(next) => onChange(next ?? (label ? undefined : {}))}
    />
  );
}
