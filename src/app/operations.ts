import { pathFrom } from "../manifest/projects.js";
import { type Action, type Entry, type Manifest, mayWrite, type Project } from "../manifest/types.js";
import { memoize } from "../util/memoize.js";
import type { BindContext, Binding, Connection } from "./binding.js";
import type { Next } from "./call.js";
import { timeoutOf } from "./deadline.js";
import type { Door } from "./effects/door.js";
import type { StagesAt } from "./extension.js";
import { invoke } from "./invoke.js";
import { operationPipeline, valuePipeline } from "./pipeline.js";
import { nestedPresenter } from "./results/nested.js";
import type { MakePresenter } from "./results/presenter.js";
import type { Sources } from "./sources.js";
import type { Operation, StageContext } from "./stage.js";

export interface Parts {
  manifest: Manifest;
  bindings: readonly Binding[];
  sources: Sources;
  door: Door;
  stagesAt: StagesAt;
}

export const limitsOf = ({ server }: Manifest, entry?: Entry) => ({ ...server.limits, ...entry?.limits });

/** Builds the pipelines of one version's entries, each on its first call. */
export function createOperations(
  { manifest, bindings, sources, door, stagesAt }: Parts,
  shared: Omit<StageContext, "env" | "project">,
) {
  const { server, redactor, importHandler, projectOf } = shared;
  const contextOf = memoize((included?: Project): StageContext => {
    const project = projectOf(included);
    return { ...shared, project, env: project.env };
  });

  function bindingOf(
    entry: Entry,
    action: Action,
    isNested = false,
    isStep = false,
  ): [Binding, BindContext<Connection>] {
    const binding = bindings.find(({ key }) => key === action.binding);
    if (!binding) throw new Error(`There is no binding "${action.binding}".`);
    const { root, dotenv } = entry.project?.manifest ?? manifest;
    const { env, callTool } = projectOf(entry.project);
    const isReshaped = action.select !== undefined || entry.as !== undefined || entry.middleware !== undefined;
    return [
      binding,
      {
        root,
        dotenv,
        entry,
        action,
        isStep,
        isRead: isStep || action.select !== undefined || action.masks !== undefined,
        isShown: entry.kind === "tool" && !isNested && !isReshaped,
        mayWrite: mayWrite(entry),
        limits: limitsOf(manifest, entry),
        timeoutOf: ({ requester }) => timeoutOf(entry, server, requester.job),
        env,
        secrets: redactor,
        door,
        callTool,
        importHandler: (reference) => importHandler(pathFrom(entry.project, reference)),
        source: sources.open,
        stepOf: (step) => stepPipeline(entry, step),
      },
    ];
  }

  function invocation(operation: Operation, isStep = false): Next {
    const [binding, bound] = bindingOf(operation.entry, operation.action, operation.isNested, isStep);
    return invoke(
      operation,
      async () => binding.bind(operation.action.spec, bound),
      projectOf(operation.entry.project),
    );
  }

  function stepPipeline(whole: Entry, action: Action): Next {
    const listing = action.isReadOnly ? { annotations: { readOnlyHint: true } } : whole.listing;
    const entry = { ...whole, listing, output: undefined, wrapsOutput: undefined, middleware: undefined };
    const limits = limitsOf(manifest, entry);
    const operation = { entry, action, presenter: nestedPresenter, isNested: true, limits, policy: {} };
    return valuePipeline(operation, contextOf(entry.project), invocation(operation, true));
  }

  // A tool has one pipeline for clients and one for nested calls.
  const pipelinesFor = memoize((_: MakePresenter) => new Map<Action, Next>());

  function pipelineOf(entry: Entry, action: Action, presenter: MakePresenter): Next {
    const pipelines = pipelinesFor(presenter);
    const known = pipelines.get(action);
    if (known) return known;
    const policy = action === entry.action ? entry : {};
    const isNested = presenter === nestedPresenter;
    const operation = { entry, action, presenter, isNested, limits: limitsOf(manifest, entry), policy };
    const pipeline = operationPipeline(operation, contextOf(entry.project), stagesAt, invocation(operation));
    pipelines.set(action, pipeline);
    return pipeline;
  }

  return { bindingOf, pipelineOf };
}
