import type { Action, Entry, Server } from "../manifest/types.js";
import { choicesOf, propertiesOf, typesOf } from "../schema/inspect.js";
import { type Dict, own } from "../util/json.js";
import { asText } from "../util/text.js";
import { read } from "../util/words.js";
import type { Call, Next, Route, Router } from "./call.js";
import type { AllTools, Catalog, Section } from "./catalog.js";
import { Writes } from "./effects/writes.js";
import type { Log } from "./log.js";
import { wordsIn } from "./outcome.js";
import { ListedResources, listAnswer } from "./paging.js";
import { completionOf, completionPresenter, resourceListPresenter } from "./results/lists.js";
import type { MakePresenter } from "./results/presenter.js";
import { promptPresenter } from "./results/prompt.js";
import { resourcePresenter } from "./results/resource.js";
import { toolPresenter } from "./results/tool.js";

type PipelineOf = (entry: Entry, action: Action, presenter: MakePresenter) => Next;

export type Routers = ReturnType<typeof coreRouters> & Dict<Router>;

interface CompleteParams extends Dict {
  ref: { type: string; name: string; uri: string };
  argument: { name: string; value: string };
  context?: { arguments?: Dict };
}

/** The protocol's methods, the same for every era and transport. */
export function coreRouters(catalog: Catalog, allTools: AllTools, server: Server, pipelineOf: PipelineOf, log: Log) {
  /** A `complete` or `list` binding gets its input from us, and cannot ask the client anything. */
  function runHelper(call: Call, entry: Entry, action: Action, presenter: MakePresenter, input: Dict) {
    const requester = { ...call.requester, capabilities: {}, state: undefined };
    return pipelineOf(entry, action, presenter)({ ...call, requester, sent: input, input, writes: new Writes() });
  }

  const named =
    (kind: "tool" | "prompt", presenter: MakePresenter): Router =>
    (params, requester) => {
      const target = String(params.name);
      const entry = requester?.seesInternal && kind === "tool" ? allTools().get(target) : catalog.get(kind, target);
      const run: Next = (call) => {
        if (!entry) return Promise.resolve(catalog.unknown(kind, target, call.requester));
        call.sent = params.arguments ?? {};
        return pipelineOf(entry, entry.action, presenter)(call);
      };
      return { target, entry, arguments: params.arguments, run };
    };

  function resource({ uri: given }: Dict, use: (call: Call, entry: Entry) => ReturnType<Next>): Route {
    const uri = String(given);
    const found = catalog.resolve(uri);
    if ("failure" in found) return { target: uri, run: async () => found };
    const { entry, input } = found;
    return { target: uri, entry, run: (call) => use(Object.assign(call, { uri, sent: input }), entry) };
  }

  /** A template whose list fails is left out, so that one source that is down does not hide the rest. */
  async function resourcesOf(call: Call, entry: Entry): Promise<Dict[]> {
    if (!entry.list) return [];
    const outcome = await runHelper(call, entry, entry.list, resourceListPresenter, {});
    if ("failure" in outcome)
      log(`the resources of "${entry.name}" are not listed: ${read(wordsIn(outcome), "author")}`);
    return "result" in outcome ? (outcome.result.resources as Dict[]) : [];
  }

  const listed = new ListedResources();
  const hasLists = catalog.sections.resourceTemplates.some((entry) => entry.list);
  const list =
    (section: Section): Router =>
    () => ({
      async run(call) {
        const visible = (name: Section) =>
          catalog.sections[name].filter((entry) => catalog.exposure(entry, call.requester) !== "hidden");
        const declared = () => visible(section).map((entry) => entry.listing);
        if (section !== "resources" || !hasLists) return listAnswer(section, declared(), call, server);
        const fromTemplates = () => Promise.all(visible("resourceTemplates").map((entry) => resourcesOf(call, entry)));
        const listings = listed.continued(call) ?? declared().concat((await fromTemplates()).flat());
        const answer = listAnswer(section, listings, call, server);
        await listed.note(call, listings, "result" in answer && "nextCursor" in answer.result);
        return answer;
      },
    });

  const complete: Router = (params) => {
    const { ref, argument, context } = params as CompleteParams;
    const [kind, target] =
      ref.type === "ref/prompt" ? (["prompt", ref.name] as const) : (["resource", ref.uri] as const);
    const entry = catalog.get(kind, target);
    const run: Next = async (call) => {
      if (!entry) return catalog.unknown(kind, target, call.requester);
      const action = own(entry.complete, argument.name);
      const input = { value: argument.value, arguments: context?.arguments ?? {} };
      if (action) return runHelper(call, entry, action, completionPresenter, input);
      return { result: completionOf(choicesFor(entry, argument)) };
    };
    return { target, entry, arguments: argument, run };
  };

  return {
    "tools/list": list("tools"),
    "tools/call": named("tool", toolPresenter),
    "prompts/list": list("prompts"),
    "prompts/get": named("prompt", promptPresenter),
    "resources/list": list("resources"),
    "resources/templates/list": list("resourceTemplates"),
    "resources/read": (params: Dict) =>
      resource(params, (call, entry) => pipelineOf(entry, entry.action, resourcePresenter)(call)),
    // This only says whether the caller may subscribe. The subscription itself belongs to their connection.
    "resources/subscribe": (params: Dict) => resource(params, async () => ({ result: {} })),
    "completion/complete": complete,
  };
}

/** The completions of an argument that has no binding for them: the values of its enum, or of a boolean. */
function choicesFor({ input }: Entry, { name, value }: CompleteParams["argument"]): string[] {
  const schema = own(propertiesOf(input), name) ?? true;
  const choices = String(typesOf(input, schema)) === "boolean" ? [true, false] : choicesOf(input, schema);
  return choices.map(asText).filter((choice) => choice.toLowerCase().startsWith(value.toLowerCase()));
}
