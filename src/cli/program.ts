import { Command, CommanderError } from "commander";
import { UserError } from "../util/errors.js";
import { VERSION } from "../util/package.js";
import { printFailure } from "./failure.js";
import { VERBS } from "./verbs.js";

const exampleText = (example: string) => `\nExample:\n  toolsheet ${example}`;

function createProgram(finish: (status: number) => void): Command {
  const program = new Command("toolsheet")
    .description("A declarative MCP server: edit manifest/*.yaml, run codegen, serve.")
    .version(VERSION)
    .showHelpAfterError("Add --help for usage.")
    .exitOverride();
  const imports = new Command("import")
    .copyInheritedSettings(program)
    .description("write manifests from a tool list, an OpenAPI document, a database or a live server")
    .addHelpText("after", exampleText("import tools tools.json --root my-server"));

  for (const { usage, description, example, options, load } of VERBS) {
    const command = (usage.startsWith("import ") ? imports : program)
      .command(usage.replace(/^import /, ""))
      .description(description)
      .addHelpText("after", exampleText(example))
      .action(async (...args) => finish(await (await load()).default(...(args as never[]))));
    for (const option of options) command.addOption(option);
  }
  return program.addCommand(imports);
}

export async function run(argv: string[]): Promise<never> {
  let status = 0;
  // A reader such as `head` may close the pipe early.
  process.stdout.on("error", () => {});
  const { stdout, stderr } = process;
  // These are taken now, because `serve` and `test` replace them.
  const writers = [stdout.write.bind(stdout), stderr.write.bind(stderr)];
  try {
    // Deno lacks what keeps stray output off the protocol's stream.
    if (process.versions.deno) throw new UserError("This command needs Node, and this is Deno. Run it with Node.");
    await createProgram((result) => {
      status = result;
    }).parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) status = error.exitCode === 0 ? 0 : 2;
    else status = printFailure(error);
  }
  // The process exits explicitly once its output is flushed, because a handler may have left a timer running. `serve`
  // waits only briefly, since its client may have stopped reading.
  if (argv[2] === "serve") setTimeout(() => process.exit(status), 500);
  await Promise.all(writers.map((write) => new Promise((resolve) => write("", resolve))));
  process.exit(status);
}
