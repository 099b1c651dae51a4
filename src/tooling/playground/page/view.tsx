import { type RefObject, useEffect, useRef, useState } from "react";
import { type Dict, isObject, valueAt } from "../../../util/json.js";
import type { CallRequest, Item } from "../wire.js";
import { Questions } from "./questions.js";
import { type Run, useCall } from "./use-call.js";
import { type Deed, hostView, type Mode, type Result } from "./view-host.js";

const MAX_DEEDS = 100;

/** A call that the view has made, and is waiting for. */
interface Pending {
  id: number;
  request: CallRequest;
  resolve(result: Result): void;
}

/** The result as a host gets it, once the call has one. */
function resultOf(ending: Run["ending"]): Result | undefined {
  if (ending?.type === "result") return ending.result as Result;
  return ending?.type === "failure" ? { isError: true, content: [{ type: "text", text: ending.message }] } : undefined;
}

/** Runs one of the view's calls, and shows its questions. */
function ViewCall({ request, resolve }: Omit<Pending, "id">) {
  const { run, start, answer } = useCall();
  const ending = run?.ending;
  useEffect(() => start(request), []);
  useEffect(() => {
    const result = resultOf(ending);
    if (result) resolve(result);
  }, [ending, resolve]);
  return ending?.type === "questions" && <Questions key={ending.state} questions={ending.questions} onDone={answer} />;
}

function Deeds({ deeds }: { deeds: Deed[] }) {
  if (deeds.length === 0) return null;
  return (
    <ul className="deeds short" aria-label="What the view did">
      {deeds.map(({ what, text, href, failed }, index) => (
        <li key={index} className={failed ? "code error" : "code"}>
          <span className="muted">{what}</span>{" "}
          {href ? (
            <a href={href} target="_blank" rel="noreferrer noopener">
              {text}
            </a>
          ) : (
            text
          )}
        </li>
      ))}
    </ul>
  );
}

interface Props {
  item: Item;
  uri: string;
  run: Run;
}

function Frame({ item, uri, run, first, hasCalled }: Props & { first: Result; hasCalled: RefObject<boolean> }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const host = useRef<ReturnType<typeof hostView>>(undefined);
  const [pending, setPending] = useState<Pending[]>([]);
  const [deeds, setDeeds] = useState<Deed[]>([]);
  const [mode, setMode] = useState<Mode>("inline");
  // The view's own calls may have changed the rows. Only a tool that reads can be asked for them again.
  const [isOutdated] = useState(hasCalled.current);
  const isReadOnly = valueAt(item.listing, ["annotations", "readOnlyHint"]) === true;
  useEffect(() => {
    if (!frame.current) return;
    const { input, user, headers } = run.request;
    let count = 0;
    async function callTool(name: string, input: unknown): Promise<Result> {
      hasCalled.current = true;
      const [id, request] = [
        count++,
        { kind: "tool" as const, name, input, user, headers, answers: {}, isFromView: true },
      ];
      const answer = await new Promise<Result>((resolve) => setPending((all) => [...all, { id, request, resolve }]));
      setPending((all) => all.filter((call) => call.id !== id));
      return answer;
    }
    host.current = hostView(frame.current, {
      uri,
      id: user && run.start?.id,
      headers,
      input: isObject(input) ? (JSON.parse(JSON.stringify(input)) as Dict) : {},
      result: async () => (isOutdated && isReadOnly ? callTool(item.name, input) : first),
      callTool,
      onDeed: (deed) => setDeeds((all) => [...all, deed].slice(-MAX_DEEDS)),
      onMode: setMode,
    });
    return host.current.close;
  }, []);
  return (
    <div className={`stage ${mode}`}>
      {mode === "fullscreen" && (
        <button type="button" className="small" onClick={() => host.current?.setMode("inline")}>
          Leave full screen
        </button>
      )}
      {isOutdated && (
        <p className="muted">
          {isReadOnly
            ? "The view has made calls, so it read its result again."
            : "This is the result from before the view's own calls."}
        </p>
      )}
      {pending.map(({ id, ...call }) => (
        <ViewCall key={id} {...call} />
      ))}
      <iframe ref={frame} className="view" title="View" sandbox="allow-scripts allow-forms" />
      <Deeds deeds={deeds} />
    </div>
  );
}

/** A finished call in its tool's view. The frame loads afresh with each reload of the project. */
export function View({ revision, ...props }: Props & { revision: number }) {
  const hasCalled = useRef(false);
  const first = resultOf(props.run.ending);
  return first && <Frame key={revision} {...props} first={first} hasCalled={hasCalled} />;
}
