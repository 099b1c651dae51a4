import type { Route, Router } from "../../app/call.js";
import type { ExposureOf } from "../../app/catalog.js";
import type { Extension, ExtensionContext, Hooks } from "../../app/extension.js";
import type { Entry } from "../../manifest/types.js";
import type { Dict } from "../../util/json.js";
import { checkColumns } from "./columns.js";
import { compileTool, linkActions } from "./compile.js";
import type { ViewReader } from "./read.js";
import { attachRows } from "./rows.js";
import { CAPABILITY, KEYS, takesViews, URI_PREFIX, uriOf, viewOf } from "./settings.js";

/** Whether a tool has a view, or is there for one to call. */
const servesViews = (entry: Entry) => Boolean(entry.settings?.viewOnly || viewOf(entry) || entry.derived?.isAction);

/** A host knows views and the tools that they call only from the list, so those are listed even with `--search`. */
const exposure: ExposureOf = (entry, requester) => {
  if (entry.settings?.viewOnly) return takesViews(requester) ? "host" : "hidden";
  return servesViews(entry) && takesViews(requester) ? "pinned" : undefined;
};

const routersFor =
  (app: ExtensionContext): Hooks["routers"] =>
  ({ "resources/read": readResource, "tools/list": listTools }, catalog, server): Dict<Router> => {
    const { tools } = catalog.sections;
    if (!tools.some(servesViews)) return {};
    let reader: Promise<ViewReader> | undefined;
    return {
      "resources/read"(params): Route {
        const uri = String(params.uri);
        const entry = uri.startsWith(URI_PREFIX) && tools.find((tool) => viewOf(tool) && uriOf(tool) === uri);
        if (!entry) return readResource(params);
        const run: Route["run"] = async ({ requester }) => {
          reader ??= import("./read.js").then(({ viewReader }) => viewReader(app, catalog, server));
          return (await reader)(entry, requester);
        };
        // With the tool as its entry, the resource needs the tool's scopes.
        return { target: uri, entry, run };
      },
      "tools/list": (params, requester) => ({
        // The list differs from client to client, so no shared cache may keep it.
        async run(call) {
          const outcome = await listTools(params, requester).run(call);
          if (!("result" in outcome) || !outcome.cache) return outcome;
          return { ...outcome, cache: { ...outcome.cache, cacheScope: "private" } };
        },
      }),
    };
  };

/** MCP Apps: a tool names a `ui://` resource, which a host shows in a sandboxed frame and gives the tool's result. */
export const views: Extension = {
  keys: { tool: KEYS },
  compile: compileTool,
  link: linkActions,
  checkType: checkColumns,
  isBreaking: { view: () => false, viewOnly: (value) => value === true },
  capability: CAPABILITY,
  isInBothEras: true,
  build: async (manifest) =>
    manifest.entries.some(viewOf) ? (await import("./build.js")).buildViews(manifest) : undefined,
  start: (app) => ({ exposure, routers: routersFor(app), stages: { value: attachRows } }),
};
