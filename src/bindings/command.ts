import { type Binding, scopeOf } from "../app/binding.js";
import { anything, flag, listOf, mapOf, oneOf, record, text } from "../manifest/shape.js";
import { compileData, fillIfComplete, isCallers, type Scope, stringsIn } from "../manifest/template.js";
import { UpstreamError } from "../util/errors.js";
import { type Dict, mapValues } from "../util/json.js";
import { parseExactJson } from "../util/numbers.js";
import { asText } from "../util/text.js";
import { type Argument, buildArguments } from "./command/arguments.js";
import { checkRun } from "./command/check.js";
import { markFor } from "./effects.js";

interface CommandSpec {
  run: [string, ...Argument[]];
  allowDash?: string[];
  ok?: number[];
  stdin?: unknown;
  cwd?: string;
  env?: Dict<string>;
  parse?: "json" | "lines";
  readOnly?: boolean;
}

const SHOWN_CHARACTERS = 2000;
const conditional = record(
  {
    when: text("A reference to a boolean, or to what `is` is compared with."),
    is: text("The value that switches it on."),
    use: { anyOf: [text(), listOf(text())] },
  },
  undefined,
  ["when", "use"],
);

export const command: Binding<CommandSpec> = {
  key: "command",
  shape: record(
    {
      run: {
        ...listOf(
          { anyOf: [text(), listOf(text()), conditional] },
          "The program and its arguments. No shell reads them.",
        ),
        minItems: 1,
      },
      allowDash: listOf(text(), "Inputs whose values may open with -."),
      ok: listOf({ type: "integer" }, "The exit codes that mean success. Default [0]."),
      stdin: anything("Text for the program's input. Other data goes as JSON."),
      cwd: text("The folder to run in. Default: the root."),
      env: mapOf(text(), "Variables for the program, beside PATH, HOME and the locale."),
      parse: oneOf(["json", "lines"], "Gives the output as data."),
      readOnly: flag("Says that the program changes nothing. It is not enforced."),
    },
    "Runs one program, and gives its stdout.",
    ["run"],
  ),

  check(spec, checker) {
    checkRun(spec.run, checker);
    checker.data(spec.stdin, ["stdin"], "whole");
    checker.data(spec.env, ["env"], "whole");
    if (checker.template(spec.cwd ?? "", ["cwd"], "never").some(isCallers)) {
      checker.report(["cwd"], {
        code: "bad-command",
        message: "a caller cannot choose the folder",
        hint: "Fix it here, or take it from ${env.NAME}. To offer a choice, pass an enum as an argument.",
      });
    }
  },

  traits: ({ run, cwd, parse, readOnly }) => ({
    readOnly,
    gives: parse === "lines" ? "text" : undefined,
    takesReply: true,
    program: { words: stringsIn(run).map(([word]) => word), cwd },
    packages: ["which"],
  }),

  async bind(
    { run: [program, ...written], allowDash = [], ok = [0], parse, ...spec },
    { root, entry, limits, secrets, standIn },
  ) {
    const { runProgram } = await import("./command/process.js");
    const mark = markFor(entry);
    const [fillStdin, fillEnv] = [compileData(spec.stdin), compileData(spec.env ?? {})];
    const launchOf = (scope: Scope) => ({
      root,
      program,
      args: buildArguments(written, scope, allowDash),
      cwd: fillIfComplete(spec.cwd, scope),
      env: mapValues(fillEnv(scope) as Dict, asText),
      stdin: asText(fillStdin(scope)),
    });

    return async (input, context) => {
      const launch = launchOf(scopeOf(input, context));
      const reply = standIn?.answer({ args: launch.args, stdin: launch.stdin });
      const { status, stdout, stderr } = reply
        ? { status: reply.exitCode ?? 0, stdout: Buffer.from(reply.stdout ?? ""), stderr: reply.stderr ?? "" }
        : await runProgram(launch, limits.response, context.signal, mark);
      if (typeof status !== "number" || !ok.includes(status)) {
        const said = secrets.text(stderr.trim() || stdout.toString().trim()).slice(-SHOWN_CHARACTERS);
        const wasKilled = typeof status !== "number";
        const summary = `${program} ${wasKilled ? "was ended by" : "exited with code"} ${status}`;
        throw mark(
          new UpstreamError(`${summary}${said ? `: ${said}` : "."}`, { summary }),
          wasKilled ? "unknown" : undefined,
        );
      }
      const output = new TextDecoder().decode(stdout);
      if (parse === "lines") return output.split(/\r?\n/).filter((line) => line !== "");
      // Output that is clearly binary is returned as bytes.
      if (parse !== "json") return stdout.includes(0) && output.includes("\ufffd") ? stdout : output;
      try {
        return parseExactJson(output);
      } catch {
        const opening = secrets.text(output).slice(0, 200);
        const summary = `The output of ${program} is not JSON`;
        throw mark(new UpstreamError(`${summary}. It opens with: ${opening}`, { summary }), "ran");
      }
    };
  },

  async probe({ run: [program], cwd }, { root, env }) {
    const { findFolder, findProgram } = await import("./command/process.js");
    findProgram(root, program);
    findFolder(root, fillIfComplete(cwd, { input: {}, env }));
  },
};
