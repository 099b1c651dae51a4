import { type Dict, valueAt } from "../../../util/json.js";
import type { CallRequest, Given, Item, Snapshot } from "../wire.js";
import { pretty } from "./api.js";
import { Behind } from "./behind.js";
import { type Caller, CallerFields, headersOf, userOf } from "./caller.js";
import { Description } from "./description.js";
import { readJson, writeJson } from "./form/value.js";
import { Hints } from "./hints.js";
import { History } from "./history.js";
import { Input } from "./input.js";
import { Output } from "./output.js";
import { Tests } from "./tests.js";
import { useCall } from "./use-call.js";
import { useDraft } from "./use-draft.js";
import { View } from "./view.js";

const VERBS = { tool: "Call", resource: "Read", prompt: "Get" };

interface Props {
  item: Item;
  snapshot: Snapshot;
  caller: Caller;
  onCaller(caller: Caller): void;
}

export function Entry({ item, snapshot, caller, onCaller }: Props) {
  const { kind, name, uri, listing, tokens, internal } = item;
  const viewUri = kind === "tool" && valueAt(listing, ["_meta", "ui", "resourceUri"]);
  const call = useCall();
  const { run, isBusy } = call;
  const [draft, update] = useDraft(`${kind} ${name}`, item.input);
  const headers = headersOf(caller, snapshot.headers);
  const requestOf = (input: unknown, user?: Dict): CallRequest => ({ kind, name, input, user, headers, answers: {} });

  /** Puts a test's or a past call's input and user in the form, so that whatever is sent is also shown. */
  function fill(given: Given): CallRequest {
    const [value, user] = [
      readJson(given.input),
      given.user === undefined ? undefined : (readJson(given.user) as Dict),
    ];
    const text = draft.text === undefined ? undefined : writeJson(value, 2);
    update({ value, text, generation: (draft.generation ?? 0) + 1 });
    onCaller(user ? { ...caller, isUser: true, claims: writeJson(user, 2) } : { ...caller, isUser: false });
    return requestOf(value, user);
  }
  function nextPage(cursor: string): void {
    const { input, user } = run?.request ?? {};
    call.start(fill({ input: writeJson({ ...(input as Dict), cursor }), user: user && writeJson(user) }));
  }
  const problems = run?.ending?.type === "failure" ? run.ending.problems : undefined;
  const buttons = (
    <div className="actions">
      <button type="submit" className="primary" aria-disabled={isBusy}>
        {VERBS[kind]}
      </button>
      {isBusy && (
        <button type="button" onClick={call.cancel}>
          Cancel
        </button>
      )}
      <kbd>Ctrl+Enter</kbd>
    </div>
  );
  return (
    <>
      <div className="title">
        <h1>
          {name} <span className="badge">{internal ? "internal tool" : kind}</span>
        </h1>
        <Hints item={item} />
        {uri && <span className="code muted">{uri}</span>}
      </div>
      <Description text={String(listing.description ?? "").trim()} />
      <div className={viewUri ? "stacked" : "columns"}>
        <div>
          <Input
            draft={draft}
            onChange={update}
            refused={problems && { input: run?.request.input, problems }}
            onSubmit={(input) => isBusy || call.start(requestOf(input, userOf(caller)))}
            buttons={buttons}
          >
            <CallerFields item={item} snapshot={snapshot} caller={caller} onChange={onCaller} />
          </Input>
        </div>
        {run ? (
          <Output load={snapshot} run={run} onAnswers={call.answer} onNextPage={nextPage}>
            {typeof viewUri === "string" && (
              <View key={run.start?.id} item={item} uri={viewUri} run={run} revision={snapshot.revision} />
            )}
          </Output>
        ) : (
          <p className="card empty result">The result will show here.</p>
        )}
        <div className="more">
          <History
            item={item}
            load={snapshot}
            run={run}
            isBusy={isBusy}
            onShow={(past) => call.recall(fill(past), past.id)}
            onSend={(past) => call.start(fill(past))}
          />
          <Tests
            item={item}
            load={snapshot}
            onLoad={(test) => {
              fill(test);
              document.querySelector("main")?.scrollTo(0, 0);
            }}
          />
          <Behind item={item} />
          <section className="card" aria-label="Definition">
            <header>
              <h2>{internal ? "Definition" : "What the model sees"}</h2>
              <span className="muted">{internal ? "hidden from clients" : `about ${tokens} tokens`}</span>
            </header>
            <pre className="short">{pretty(listing)}</pre>
          </section>
        </div>
      </div>
    </>
  );
}
