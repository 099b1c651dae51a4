import { homedir } from "node:os";
import { resolve } from "node:path";
import { envFileOf, missingVariables, variableReader } from "../app/env.js";
import { findProject, inspectProject, validManifest } from "../node/project.js";
import { CLIENTS, type Client } from "../tooling/install/clients.js";
import { editConfigFile } from "../tooling/install/config-file.js";
import { lastingNode, lastingPath } from "../tooling/install/lasting-path.js";
import { type Registration, register, registeredDotenv } from "../tooling/install/register.js";
import { slugOf } from "../tooling/slug.js";
import { UsageError, UserError } from "../util/errors.js";
import { own } from "../util/json.js";
import { distPath } from "../util/package.js";
import { suggest } from "../util/text.js";
import { type CommonOptions, print, report } from "./output.js";

interface Options extends CommonOptions {
  print?: boolean;
  name?: string;
  config?: string;
}

function advice(client: Client, registration: Registration): string[] {
  const { variables, missing, bin } = registration;
  const lines = Object.entries(variables).map(([name, { description }]) => {
    return `  ${name}${missing.includes(name) ? " (needed)" : ""}${description ? `: ${description}` : ""}`;
  });
  const forwards = client.placeholder || client.forwardKey || client.inherits;
  const other = client.asks
    ? `${client.title} asks for each needed one`
    : `set them in ${forwards ? `the environment that ${client.title} starts in` : `the entry's "env"`}`;
  return [
    ...(lines.length > 0
      ? ["The server reads these variables:", ...lines, `Put them in ${envFileOf(registration)}, or ${other}.`]
      : []),
    ...(/[\\/]_npx[\\/]/.test(bin)
      ? ["This copy of toolsheet is in npx's cache, which may be cleared. Install it with npm, and run this again."]
      : []),
  ];
}

export default async function install(clientName: string, options: Options): Promise<number> {
  const client = own(CLIENTS, clientName);
  if (!client) throw new UsageError(`There is no client "${clientName}". ${suggest(clientName, Object.keys(CLIENTS))}`);
  if (options.name !== undefined && !/^[\w-]+$/.test(options.name))
    throw new UsageError(`Clients take only letters, digits, - and _ in a name. Try --name ${slugOf(options.name)}.`);
  const manifest = validManifest(await inspectProject(findProject(options)));
  const { root, server, env: variables } = manifest;
  const name = options.name ?? slugOf(server.info.name);
  const file = resolve(
    options.config ?? client.file({ platform: process.platform, home: homedir(), env: process.env }),
  );
  const dotenv = manifest.dotenv ?? (options.print ? undefined : registeredDotenv(file, client, name));
  // Only the env file counts as set, because the client will not start the server in this shell.
  const missing = missingVariables(manifest, await variableReader({ root, dotenv }, {}));
  const registration: Registration = {
    name,
    isNamed: options.name !== undefined,
    node: lastingNode(process.execPath),
    bin: lastingPath(distPath("toolsheet.js"), [process.argv[1] ?? root, root]),
    root,
    dotenv,
    variables,
    missing,
  };

  if (options.print) {
    print(register("", client, registration));
    console.error([`Add this to ${file}.`, ...advice(client, registration)].join("\n"));
    return 0;
  }
  const { changed, backup } = editConfigFile(file, (text) => {
    try {
      return register(text, client, registration);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(
        `${file} was left as it is: ${error.message}.\nCorrect that, or add the server by hand from --print.`,
      );
    }
  });
  report(options, { name, file, changed, backup, missing }, () =>
    [
      changed
        ? `Wrote "${name}" to ${file}. Restart ${client.title} to use it.`
        : `"${name}" is up to date in ${file}.`,
      ...(backup ? [`The earlier config is in ${backup}.`] : []),
      ...advice(client, registration),
    ].join("\n"),
  );
  return 0;
}
