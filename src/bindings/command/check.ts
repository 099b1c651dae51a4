import type { Checker } from "../../manifest/syntax.js";
import { type Reference, referencesOf, wholeReference } from "../../manifest/template.js";
import type { Path } from "../../util/json.js";
import { asText, suggest } from "../../util/text.js";
import { type Argument, type Conditional, isConditional, wordsOf } from "./arguments.js";

interface Interpreter {
  program: RegExp;
  /** The option that introduces code. */
  code: RegExp;
  /** Options that take no value, so that the word after one is the script's file. */
  switches?: RegExp;
  /** An option after which the rest are the script's, as they are after `--`. */
  last?: string;
  /** Set if it reads options after other words too. */
  permutes?: boolean;
}

const DASH_C = /^(-[a-z]*c[a-z]*|--command)$/;
const DASH_E = /^(-[a-z]*[epE]|--eval|--print)$/;
/** Programs that can run an argument as code. */
const INTERPRETERS: Interpreter[] = [
  { program: /^(ba|da|a|z|k|c|tc|fi)?sh$/, code: DASH_C, switches: /^-[elux]+$/ },
  { program: /^su$/, code: DASH_C, permutes: true },
  { program: /^python[\d.]*$/, code: DASH_C, switches: /^-[BEIOSqsu]+$/, last: "-m" },
  { program: /^(node|perl|ruby|osascript)$/, code: DASH_E, switches: /^(--no-.*|-w)$/ },
  { program: /^bun$/, code: DASH_E, switches: /^run$/ },
  { program: /^php$/, code: /^-r$/ },
];
/** These shells join all their remaining arguments into one script. */
const WINDOWS_SHELLS = /^(cmd|powershell|pwsh)$/;

const isFixed = (reference: Reference, checker: Checker) =>
  reference.path[0] === "env" && checker.factsOf(reference)?.isAlwaysPresent === true;

/** Checks `run` at load time. Above all, no reference may choose the program or be part of a script. */
export function checkRun(run: Argument[], checker: Checker): void {
  const refuse = (path: Path, message: string, hint: string) =>
    checker.report(["run", ...path], { code: "bad-command", message, hint });
  /** The interpreter whose own options are being read. */
  let interpreter: Interpreter | undefined;
  let script: "next" | "rest" | undefined;
  let mayBeValue = false;

  for (const [index, argument] of run.entries()) {
    if (isConditional(argument)) checkCondition(argument, ["run", index], checker);
    for (const member of wordsOf(argument)) {
      const references = referencesOf(checker.template(member, ["run", index], "anywhere"));
      const [reference] = references;
      if (index === 0 && (reference || typeof argument !== "string"))
        refuse([0], "the program's name must be fixed text", "Name the program, and put references in its arguments.");
      const isScript =
        script === "rest" ||
        (script === "next" && !member.startsWith("-")) ||
        // Code can also be joined to its option, as in `--eval=…`.
        (reference && interpreter?.code.test(member.replace(/(=|\$\{).*/s, "")));
      if (isScript && reference) {
        refuse(
          [index],
          `${reference.text} is inside a script, where its value would run as code`,
          'Pass it as an argument, as in [sh, -c, \'echo "$1"\', sh, "${input.x}"], or through `env`. If the option belongs to a script\'s file, put -- before that file.',
        );
      }
      const isSwitch = interpreter?.switches?.test(member) === true;
      const isOption = /^[-+]/.test(member);
      // A word that may be dropped, or may be an option, cannot be relied on to end the options.
      const isCertain = typeof argument === "string" && references.every((item) => isFixed(item, checker));
      const isFile = !isOption && !isSwitch && !mayBeValue && !interpreter?.permutes;
      const endsOptions =
        isCertain && (isFile || (member === "--" && !interpreter?.permutes) || member === interpreter?.last);
      // The code of `-c` ends the options, while `-e` can be given again.
      if (isScript && script === "next")
        [script, interpreter] = [undefined, interpreter?.code === DASH_E ? interpreter : undefined];
      else if (!script && interpreter?.code.test(member)) script = "next";
      else if (!script && endsOptions) interpreter = undefined;
      mayBeValue = (isOption && !isSwitch && !/^--.*=/.test(member)) || (mayBeValue && !isCertain);
      // An interpreter can appear anywhere in the list, because a wrapper such as `env`, `sudo` or `docker exec` may
      // precede it.
      const name = member.replace(/^.*[\\/]|\.exe$/gi, "").toLowerCase();
      interpreter = INTERPRETERS.find(({ program }) => program.test(name)) ?? interpreter;
      if (WINDOWS_SHELLS.test(name) && !run.some((other) => /^-file$/i.test(String(other)))) script = "rest";
    }
  }
  if (typeof run[0] === "string" && /^[^/\\]*\s/.test(run[0]))
    refuse([0], "no shell splits this into words", "Write a list: [git, log, --oneline].");
}

/** Reports a condition that would always be true or always be false. */
function checkCondition({ when, is }: Conditional, path: Path, checker: Checker): void {
  const refuse = (key: string, message: string, hint: string) =>
    checker.report([...path, key], { code: "bad-command", message, hint });
  const reference = wholeReference(checker.template(when, [...path, "when"], "anywhere"));
  const facts = reference && checker.factsOf(reference);
  const choices = facts?.choices?.map(asText);
  if (!reference) refuse("when", "`when` must be one reference", "Write `when: ${input.name}`.");
  else if (is === undefined && facts?.isAlwaysPresent && facts.types?.includes("boolean") === false)
    refuse("when", `${when} is always there, and is not a boolean`, "Add `is:`, with the value that switches it on.");
  else if (is !== undefined && choices?.includes(is) === false)
    refuse("is", `${when} is never "${is}"`, suggest(is, choices));
}
