import type { Client, Tool } from "@modelcontextprotocol/client";
import { clip, plural } from "../util/text.js";
import { type ClientOptions, withClient } from "./client.js";
import { report } from "./output.js";
import { hintsOf, signatureOf } from "./signature.js";

type Row = [head: string, description?: string, facts?: string];

const sizeOf = (tool: Tool) => Buffer.byteLength(JSON.stringify(tool));

/** Another server's text could hold a terminal's escapes. */
const printable = (line: string) => line.replace(/\p{Cc}/gu, " ").trimEnd();

function section(title: string, rows: Row[]): string[] {
  const linesOf = ([head, description = "", facts]: Row) => {
    const notes = [clip(description.trim().split("\n")[0] ?? "", 110), facts].filter(Boolean);
    return [`  ${head}`, ...notes.map((note) => `      ${note}`)];
  };
  return rows.length > 0 ? [[title, ...rows.flatMap(linesOf)].map(printable).join("\n")] : [];
}

async function listAll(client: Client) {
  const offered = client.getServerCapabilities() ?? {};
  const [tools, resources, templates, prompts] = await Promise.all([
    offered.tools && client.listTools(),
    offered.resources && client.listResources(),
    offered.resources && client.listResourceTemplates(),
    offered.prompts && client.listPrompts(),
  ]);
  return {
    tools: tools?.tools ?? [],
    resources: resources?.resources ?? [],
    resourceTemplates: templates?.resourceTemplates ?? [],
    prompts: prompts?.prompts ?? [],
  };
}

export default function list(options: ClientOptions): Promise<number> {
  return withClient(options, async (client) => {
    const listed = await listAll(client);
    const { tools, resources, resourceTemplates, prompts } = listed;
    const total = tools.reduce((sum, tool) => sum + sizeOf(tool), 0);
    const sections = [
      ...section(
        `Tools (${plural(total, "byte")})`,
        tools.map((tool) => {
          const facts = [...hintsOf(tool), plural(sizeOf(tool), "byte")];
          return [signatureOf(tool), tool.description, `[${facts.join(", ")}]`];
        }),
      ),
      ...section("Resources", [
        ...resources.map((item): Row => [item.uri, item.description]),
        ...resourceTemplates.map((item): Row => [item.uriTemplate, item.description]),
      ]),
      ...section(
        "Prompts",
        prompts.map(({ name, description, arguments: parameters = [] }) => {
          const names = parameters.map((parameter) => parameter.name + (parameter.required ? "" : "?"));
          return [`${name}(${names.join(", ")})`, description];
        }),
      ),
    ];
    const empty = options.url === undefined ? "The manifest offers nothing yet." : "The server offers nothing.";
    report(options, listed, () => sections.join("\n\n") || empty);
    return 0;
  });
}
