// A row's buttons, and the answer that one of them got.
import { Fragment } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { isObject, own, parseJson } from "../../../util/json.js";
import type { RowAction } from "../config.js";
import type { Answer } from "./answer.js";
import type { Column } from "./columns.js";
import { isBlank, plainText, type Row } from "./data.js";
import type { Host } from "./host.js";

const LONGEST_NAME = 80;

/** Names an action on a row by the row's first column, as in "Close, id 7". */
function nameOf(action: RowAction, row: Row, first?: Column): string {
  const value = first && own(row, first.name);
  if (!first || isBlank(value)) return action.label;
  return `${action.label}, ${first.label} ${first.show(value).slice(0, LONGEST_NAME)}`;
}

const headingOf = ({ action, row, isError }: Answer, first?: Column) =>
  `${nameOf(action, row, first)}${isError ? ", failed" : ""}:`;

export const spokenAnswer = (answer: Answer, first?: Column) => `${headingOf(answer, first)} ${answer.text}`;

interface ButtonsProps {
  actions: RowAction[];
  row: Row;
  first?: Column;
  host: Host;
  onRun(action: RowAction): void;
}

export function ActionButtons({ actions, row, first, host: { running, isBusy }, onRun }: ButtonsProps) {
  return (
    <td class="actions">
      {actions.map((action) => (
        <button
          key={action.label}
          type="button"
          class={running?.row === row && running.action === action ? "busy" : undefined}
          aria-label={nameOf(action, row, first)}
          aria-disabled={isBusy}
          // A quick action is over before the second click of a double click, which may by then be on another row.
          onClick={(event) => event.detail <= 1 && !isBusy && onRun(action)}
          onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
        >
          {action.label}
        </button>
      ))}
    </td>
  );
}

/** The members of a JSON object, unless parsing it would round a number or move a key. */
function membersIn(text: string): [string, unknown][] {
  const value = parseJson(text);
  return isObject(value) && JSON.stringify(value) === text ? Object.entries(value) : [];
}

export function AnswerBox({ answer, first, onDismiss }: { answer: Answer; first?: Column; onDismiss(): void }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.scrollIntoView({ block: "nearest" }), [answer]);
  const members = membersIn(answer.text);
  return (
    <div class={answer.isError ? "answer failed" : "answer"} ref={box}>
      <div>
        <strong>{headingOf(answer, first)}</strong> {members.length === 0 && answer.text}
        {members.length > 0 && (
          <dl>
            {members.map(([key, value]) => (
              <Fragment key={key}>
                <dt>{key}</dt>
                <dd>{plainText(value)}</dd>
              </Fragment>
            ))}
          </dl>
        )}
      </div>
      <button type="button" class="dismiss" aria-label="Dismiss the answer" onClick={onDismiss}>
        ×
      </button>
    </div>
  );
}
