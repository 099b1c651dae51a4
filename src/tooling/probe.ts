import type { App } from "../app/app.js";
import { Deadline } from "../app/deadline.js";
import { LoginNeeded } from "../app/login.js";
import { actionsOf } from "../manifest/types.js";
import { type Diagnostic, diagnostic, type Place } from "../util/diagnostic.js";
import { messageOf, ProbeError } from "../util/errors.js";

const PROBE_MS = 15_000;
export const DOWN = { code: "source-down", hint: "Check its address and credentials, and that it is running." };
const NO_LOGIN = { code: "no-login", severity: "warning" } as const;

/** Reaches each source, and asks each binding whether it could run. */
export async function probe({ current, redactor }: App): Promise<Diagnostic[]> {
  const { manifest, sources, bindingOf } = current;
  const found: Diagnostic[] = [];

  /** Returns whether `work` succeeded in time, and reports it otherwise. */
  async function attempt(name: string, place: Place, failure: typeof DOWN, work: (signal: AbortSignal) => unknown) {
    const deadline = new Deadline(`"${name}"`, PROBE_MS);
    try {
      await deadline.race(async () => work(deadline.signal));
      return true;
    } catch (error) {
      if (error instanceof LoginNeeded) {
        found.push(
          diagnostic(place, { ...NO_LOGIN, message: redactor.text(error.reason), hint: `To try it, ${error.fix}.` }),
        );
        return false;
      }
      const finding = error instanceof ProbeError ? error.finding : failure;
      found.push(diagnostic(place, { ...finding, message: redactor.text(`${name}: ${messageOf(error)}`) }));
      return false;
    }
  }

  const down = new Set<unknown>(manifest.spareSources);
  await Promise.all(
    Object.entries(manifest.sourcePlaces)
      .filter(([name]) => !down.has(name))
      .map(async ([name, place]) => {
        const isUp = await attempt(name, place, DOWN, async (signal) => (await sources.open(name)).probe(signal));
        if (!isUp) down.add(name);
      }),
  );
  for (const entry of manifest.entries) {
    const stepNames = new Map(Object.entries(entry.action.steps ?? {}).map(([name, step]) => [step, name]));
    for (const action of actionsOf(entry).filter(({ traits }) => !down.has(traits.source))) {
      const [binding, context] = bindingOf(entry, action);
      const failure = { code: "would-fail", hint: `Correct its \`${action.binding}\`, or provide what it needs.` };
      const name = stepNames.has(action) ? `${entry.name}, step "${stepNames.get(action)}"` : entry.name;
      await attempt(name, entry.place, failure, (signal) => binding.probe?.(action.spec, context, signal));
    }
  }
  return found;
}
