import { isUtf8 } from "node:buffer";
import { type Binding, scopeOf } from "../app/binding.js";
import { data } from "../app/value/value.js";
import { anything, flag, listOf, mapOf, oneOf, record, text } from "../manifest/shape.js";
import {
  compileData,
  fillIfComplete,
  isCallers,
  lookUp,
  parseTemplate,
  type Scope,
  stringsIn,
} from "../manifest/template.js";
import type { Reply } from "../manifest/tests.js";
import { UpstreamError } from "../util/errors.js";
import { type Dict, mapValues } from "../util/json.js";
import { parseExactJson } from "../util/numbers.js";
import { asText } from "../util/text.js";
import { forAuthor, say } from "../util/words.js";
import { type Argument, buildArguments } from "./command/arguments.js";
import { checkRun } from "./command/check.js";
import { assertInFolder } from "./command/folders.js";
import type { Exit } from "./command/process.js";
import { credentialsOf } from "./http/traits.js";

interface CommandSpec {
  run: [string, ...Argument[]];
  allowDash?: string[];
  ok?: number[];
  stdin?: unknown;
  cwd?: string;
  env?: Dict<string>;
  parse?: "json" | "lines" | "bytes";
  readOnly?: boolean;
}

const SHOWN_CHARACTERS = 2000;
const conditional = record(
  {
    when: text("A reference that switches `use` on. Without `is`, it is off if absent, null, false, 0 or empty."),
    is: text("The value of `when` that switches `use` on."),
    use: {
      description: "The argument, or the list of arguments, to add when it is on.",
      anyOf: [text(), listOf(text())],
    },
  },
  undefined,
  ["when", "use"],
);

/** An end by a signal has no canned form. */
function cannedFormOf({ status, stdout, stderr }: Exit): Reply | undefined {
  if (typeof status !== "number") return undefined;
  const output = isUtf8(stdout) ? { stdout: String(stdout) } : { base64: stdout };
  return { ...output, stderr: stderr || undefined, exitCode: status || undefined };
}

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
      parse: oneOf(["json", "lines", "bytes"], "Gives the output as data or as bytes, and not as UTF-8 text."),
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

  traits: ({ run, cwd, env, parse, readOnly }) => ({
    readOnly,
    credentials: credentialsOf(undefined, { variables: env }),
    gives: parse === "lines" ? "text" : undefined,
    takesReply: true,
    program: { words: stringsIn(run).map(([word]) => word), cwd },
    packages: ["cross-spawn", "which"],
  }),

  async typeOf({ parse }) {
    if (parse === "lines") return { schema: { type: "array", items: { type: "string" } }, root: {} };
    return parse === undefined ? { schema: { type: "string" }, root: {} } : undefined;
  },

  async bind(
    { run: [program, ...written], allowDash = [], ok = [0], parse, ...spec },
    { root, limits, secrets, door, mayWrite },
  ) {
    const { runProgram } = await import("./command/process.js");
    const [fillStdin, fillEnv] = [compileData(spec.stdin), compileData(spec.env ?? {})];
    const variables = stringsIn(spec.env).map(([value]) => parseTemplate(value));
    const envOf = (scope: Scope) => {
      for (const template of variables) assertInFolder(template, (reference) => asText(lookUp(reference, scope)));
      return mapValues(fillEnv(scope) as Dict, (value) => (value === null ? undefined : asText(value)));
    };
    const launchOf = (scope: Scope) => ({
      root,
      program,
      args: buildArguments(written, scope, allowDash),
      cwd: fillIfComplete(spec.cwd, scope),
      env: envOf(scope),
      stdin: asText(fillStdin(scope)),
    });

    return async (input, context, call) => {
      const launch = launchOf(scopeOf(input, context, call));
      const { args, stdin } = launch;
      const { status, stdout, stderr } = await door.send<Exit>(call, {
        what: `a run of ${program}`,
        writes: mayWrite && !spec.readOnly,
        identity: () => [program, JSON.stringify([args, stdin, launch.env])],
        send: (noteWrite) => runProgram(launch, limits.response, context.signal, noteWrite),
        // A program that fails by itself is taken to have refused, unlike one that a signal ends.
        effectOf: (exit) =>
          typeof exit.status !== "number" ? "unknown" : ok.includes(exit.status) ? "ran" : undefined,
        canned: {
          sent: () => ({ args, stdin }),
          read: ({ exitCode = 0, stdout = "", base64, stderr = "" }) => ({
            status: exitCode,
            stdout: base64 === undefined ? Buffer.from(stdout) : Buffer.from(String(base64), "base64"),
            stderr,
          }),
          write: cannedFormOf,
        },
      });
      if (typeof status !== "number" || !ok.includes(status)) {
        const said = secrets.text(stderr.trim() || stdout.toString().trim()).slice(-SHOWN_CHARACTERS);
        const summary = `${program} ${typeof status === "number" ? "exited with code" : "was ended by"} ${status}`;
        throw new UpstreamError(`${summary}${said ? `: ${said}` : "."}`, { summary });
      }
      if (parse === "bytes") return { kind: "media", body: stdout };
      if (!isUtf8(stdout)) {
        const summary = `The output of ${program} is not UTF-8 text`;
        const hint = "The server's author can make the program write UTF-8, or set `parse: bytes`.";
        throw new UpstreamError(say`${summary}.${forAuthor(` ${hint}`)}`, { summary });
      }
      const output = new TextDecoder().decode(stdout);
      if (parse === "lines") return data(output.split(/\r?\n/).filter((line) => line !== ""));
      if (parse !== "json") return data(output);
      try {
        return data(parseExactJson(output));
      } catch {
        const opening = secrets.text(output).slice(0, 200);
        const summary = `The output of ${program} is not JSON`;
        throw new UpstreamError(`${summary}. It opens with: ${opening}`, { summary });
      }
    };
  },

  async probe({ run: [program], cwd }, { root, env }) {
    const { findFolder, findProgram } = await import("./command/process.js");
    findProgram(root, program);
    findFolder(root, fillIfComplete(cwd, { input: {}, env }));
  },
};
