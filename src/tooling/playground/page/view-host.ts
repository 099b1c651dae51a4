// The host's half of the MCP Apps protocol, for one frame.

import "./no-eval.js";
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
import { type Dict, valueAt } from "../../../util/json.js";
import { ask, withQuery } from "./api.js";

export type Result = Parameters<AppBridge["sendToolResult"]>[0];
export type Mode = "inline" | "fullscreen";

/** Something that the view did, which a real host would act on. */
export interface Deed {
  what: string;
  text: string;
  href?: string;
  failed?: boolean;
}

interface Options {
  uri: string;
  /** The call that it shows. */
  id?: string;
  headers?: Dict<string>;
  input: Dict;
  result(): Promise<Result>;
  callTool(name: string, input: Dict): Promise<Result>;
  onDeed(deed: Deed): void;
  onMode(mode: Mode): void;
}

const DARK = matchMedia("(prefers-color-scheme: dark)");
const TEXT = { text: {} };
const CAPABILITIES = {
  serverTools: {},
  serverResources: {},
  openLinks: {},
  downloadFile: {},
  logging: {},
  message: TEXT,
  updateModelContext: { ...TEXT, structuredContent: {} },
};

const asText = (data: unknown) => (typeof data === "string" ? data : JSON.stringify(data));
const textOf = (blocks: unknown[] = []) => blocks.map((block) => asText(valueAt(block, ["text"]) ?? block)).join("\n");
const link = (what: string, url: string): Deed => ({
  what,
  text: url,
  href: /^https?:\/\//i.test(url) ? url : undefined,
});

/** Gives the file's name. */
function download(file: { uri: string; text: string } | { uri: string; blob: string }): string {
  const bytes = "text" in file ? file.text : Uint8Array.from(atob(file.blob), (byte) => byte.charCodeAt(0));
  // Under its own type, a page among these could be opened with the playground's origin.
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  const name =
    new URLSearchParams(`=${file.uri.split("/").at(-1)?.replace(/[+&]/g, encodeURIComponent)}`).get("") || "download";
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
  return name;
}

export function hostView(
  frame: HTMLIFrameElement,
  { uri, id, headers = {}, input, result, callTool, onDeed, onMode }: Options,
) {
  let displayMode: Mode = "inline";
  const context = () => ({
    theme: DARK.matches ? ("dark" as const) : ("light" as const),
    displayMode,
    availableDisplayModes: ["inline", "fullscreen"] as Mode[],
    locale: navigator.language,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  });
  const bridge = new AppBridge(null, { name: "toolsheet", version: "1" }, CAPABILITIES, { hostContext: context() });
  const tellContext = () => bridge.setHostContext(context());
  function setMode(mode: Mode): void {
    displayMode = mode;
    onMode(mode);
    tellContext();
  }
  async function note(deed: Deed): Promise<Dict<never>> {
    onDeed(deed);
    return {};
  }
  const resources = async <T>(method: string, query: Dict<string | undefined>) =>
    (await ask<T>(withQuery("resources", { method, id, ...query }), {
      method: "POST",
      body: JSON.stringify(headers),
    })) as T;

  bridge.oncalltool = ({ name, arguments: given = {} }) => callTool(name, given);
  bridge.onreadresource = ({ uri }) => {
    onDeed({ what: "reads", text: uri });
    return resources("resources/read", { uri });
  };
  bridge.onlistresources = (params) => resources("resources/list", { cursor: params?.cursor });
  bridge.onlistresourcetemplates = (params) => resources("resources/templates/list", { cursor: params?.cursor });
  bridge.onopenlink = ({ url }) => note(link("opens", url));
  bridge.onmessage = ({ content }) => note({ what: "says", text: textOf(content) });
  bridge.onupdatemodelcontext = ({ content = [], structuredContent }) =>
    note({
      what: "tells the model",
      text: textOf(structuredContent ? [...content, JSON.stringify(structuredContent)] : content),
    });
  bridge.ondownloadfile = async ({ contents }) => {
    for (const item of contents)
      onDeed(
        item.type === "resource" ? { what: "downloads", text: download(item.resource) } : link("downloads", item.uri),
      );
    return {};
  };
  bridge.onrequestdisplaymode = async ({ mode }) => {
    if (mode !== "pip") setMode(mode);
    return { mode: displayMode };
  };
  bridge.addEventListener("loggingmessage", ({ level, data }) =>
    onDeed({ what: level, text: asText(data), failed: level === "error" }),
  );
  bridge.addEventListener("sizechange", ({ height }) => {
    if (height !== undefined && displayMode === "inline") frame.style.setProperty("--height", `${height}px`);
  });
  bridge.addEventListener("initialized", async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(await result());
  });
  DARK.addEventListener("change", tellContext);
  // The page loads only once the bridge listens, or its first message could be missed.
  const target = frame.contentWindow as Window;
  void bridge.connect(new PostMessageTransport(target, target)).then(() => {
    frame.src = withQuery("view", { uri, id });
  });
  return {
    setMode,
    close() {
      DARK.removeEventListener("change", tellContext);
      void bridge.close();
    },
  };
}
