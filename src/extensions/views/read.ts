// Answers `resources/read` for a view.

import { readFile } from "node:fs/promises";
import { mayUse, type Requester } from "../../app/call.js";
import type { Catalog } from "../../app/catalog.js";
import type { ExtensionContext } from "../../app/extension.js";
import type { Answer } from "../../app/outcome.js";
import { withinSize } from "../../app/results/size.js";
import { type Entry, isReadOnly, type Server } from "../../manifest/types.js";
import { formatPlace } from "../../util/diagnostic.js";
import { messageOf, UserError } from "../../util/errors.js";
import { valueAt } from "../../util/json.js";
import { distPath } from "../../util/package.js";
import { buildPage, ownPageOf } from "./build.js";
import { CONFIG_MARKER, DISPLAY_MODES, type RowAction, type ViewConfig } from "./config.js";
import { BUILT_IN_PAGE, MIME_TYPE, type OwnPage, uriOf, viewOf } from "./settings.js";
import { typedColumns } from "./typed.js";

export type ViewReader = (tool: Entry, requester: Requester) => Promise<Answer>;

/** With no `<` in it, the JSON can neither end its element nor open a comment. */
function embed(page: string, config: ViewConfig): string {
  const json = JSON.stringify(config).replaceAll("<", "\\u003c");
  // The page's own script may hold the marker as text, but there its end tag is escaped.
  return page.replace(CONFIG_MARKER, () => CONFIG_MARKER.replace("{}", () => json));
}

/** Reads the views of one version of a project. Each page is made once, unless that fails. */
export function viewReader({ manifest, log }: ExtensionContext, catalog: Catalog, server: Server): ViewReader {
  const { root } = manifest;
  const pages = new Map<string | undefined, Promise<string>>();

  async function load(own?: OwnPage): Promise<string> {
    if (!own) return readFile(distPath(BUILT_IN_PAGE, root), "utf8");
    const { html, diagnostics } = await buildPage(root, own);
    const fault = diagnostics.find(({ severity }) => severity === "error");
    if (fault) throw new UserError(`${formatPlace(fault)}: ${fault.message}. ${fault.hint}`);
    return html;
  }

  function pageOf(own?: OwnPage): Promise<string> {
    const page = pages.get(own?.path) ?? load(own);
    pages.set(own?.path, page);
    page.catch(() => pages.delete(own?.path));
    return page;
  }

  async function configOf(entry: Entry, requester: Requester): Promise<ViewConfig> {
    const { name, listing, wrapsOutput } = entry;
    const { table, chart } = viewOf(entry) ?? {};
    const title = (listing.title ?? valueAt(listing, ["annotations", "title"])) as string | undefined;
    // A button that could only be refused is left out.
    const isOffered = (action: RowAction) => {
      const target = catalog.get("tool", action.tool);
      return target !== undefined && mayUse(target, requester);
    };
    return {
      tool: { name, title, isReadOnly: isReadOnly(entry), wrapsOutput },
      typed: await typedColumns(manifest, entry),
      table: table && { ...table, actions: table.actions.filter(isOffered) },
      chart,
    };
  }

  return async (entry, requester) => {
    const own = ownPageOf(entry);
    const { connect = [], resource = [], frame = [] } = own?.origins ?? {};
    const csp = { connectDomains: connect, resourceDomains: resource, frameDomains: frame };
    try {
      const page = await pageOf(own);
      const text = own ? page : embed(page, await configOf(entry, requester));
      const ui = { csp, prefersBorder: true, ...(!own && { availableDisplayModes: DISPLAY_MODES }) };
      const contents = [{ uri: uriOf(entry), mimeType: MIME_TYPE, text, _meta: { ui } }];
      return { result: withinSize({ contents }, server.limits.response) };
    } catch (error) {
      log(`the view of "${entry.name}" failed: ${messageOf(error)}`);
      // The cause names the project's files.
      const cause =
        server.maskErrors || entry.maskErrors || !requester.via
          ? "The cause is in the server's log."
          : messageOf(error);
      return { failure: "failed", message: `The view of "${entry.name}" failed. ${cause}` };
    }
  };
}
