// Matches an `http` binding to its operation in the API's document, and finds what does not fit.

import type { TypeContext } from "../../../manifest/infer/context.js";
import { parseTemplate, type Reference } from "../../../manifest/template.js";
import { choicesOf, typesOf } from "../../../schema/inspect.js";
import type { Report } from "../../../util/diagnostic.js";
import { own, unique } from "../../../util/json.js";
import { targetOf } from "../spec.js";
import { checkRequest, parametersOf, type Request } from "./request.js";
import { type Address, addressOf, FILLS, GAP, MAY_BECOME, type Match, Routes } from "./routes.js";
import { Values } from "./values.js";

type Reported = Parameters<Report>;

export interface Verdict {
  findings: Reported[];
  /** The index of the binding's route, if exactly one fits best. */
  route?: number;
}

const nameOf = ({ method, path }: { method: string; path: string }) => `${method.toUpperCase()} ${path}`;

/** A template with its variables at their defaults, and a gap for each other reference. */
export function sketch(template: string, { manifest }: TypeContext): { text: string; gaps: Reference[] } {
  const gaps: Reference[] = [];
  const parts = parseTemplate(template).map((part) => {
    if (typeof part === "string") return part;
    const known = part.path[0] === "env" ? own(manifest.env, part.path[1] ?? "")?.default : undefined;
    if (known === undefined) gaps.push(part);
    return known ?? GAP;
  });
  return { text: parts.join(""), gaps };
}

/** Where a request goes. `fillers` has, for each segment, the reference that is the whole of it. */
interface Target {
  source: Address;
  segments: string[];
  fillers: (Reference | undefined)[];
  /** Set if a variable hides a part of the path, which may be several segments. */
  isHidden: boolean;
}

function targetFor({ spec, url }: Request, context: TypeContext): Target {
  const source = addressOf(url);
  const { text, gaps } = sketch(targetOf(spec).path, context);
  const segments = Routes.whole(source, text.replace(/[?#].*/s, ""));
  const countGaps = (part: string) => part.split(GAP).length - 1;
  let next = -countGaps(source.path);
  const fillers = segments.map((segment) => {
    const reference = segment === GAP ? gaps[next] : undefined;
    next += countGaps(segment);
    return reference;
  });
  return { source, segments, fillers, isHidden: gaps.slice(0, next).some(({ path }) => path[0] === "env") };
}

/** Checks a request against one route. Gives undefined if the path cannot be that route after all. */
function tryRoute(request: Request, target: Target, match: Match, context: TypeContext): Reported[] | undefined {
  const { api } = request;
  const { route, fits, skipped } = match;
  const findings: Reported[] = [];
  const values = new Values(api.types.request.root, context, nameOf(route), (...found) => findings.push(found));
  const parameters = parametersOf(api, route);
  for (const [index, fit] of fits.entries()) {
    const [segment = "", filler] = [target.segments[skipped + index], target.fillers[skipped + index]];
    const name = route.names[index];
    const { schema = true } = parameters.find((each) => each?.place === "path" && each.name === name) ?? {};
    if (fit === FILLS && !segment.includes(GAP) && !values.takesText(schema, segment)) return undefined;
    if (fit === MAY_BECOME && filler && !mayBe(filler, route.segments[index] ?? "", context)) return undefined;
    if (!segment.includes(GAP) || filler) values.check(filler?.text ?? segment, schema, [route.method], true);
  }
  checkRequest(request, route, parameters, values);
  return findings;
}

function mayBe(reference: Reference, text: string, context: TypeContext): boolean {
  const { root = {}, schema = true } = context.typeOfReference(reference) ?? {};
  const choices = choicesOf(root, schema).map(String);
  if (choices.length > 0) return choices.includes(text);
  return /^\d+$/.test(text) || (typesOf(root, schema)?.includes("string") ?? true);
}

function routeHint({ api, spec }: Request, { source, segments }: Target, matches: Match[]): string {
  const { method } = targetOf(spec);
  const others = matches.filter(({ route, fits }) => route.method !== method && !fits.some(Boolean));
  if (others.length > 0) return `That path takes ${unique(others.map(({ route }) => route.method)).join(", ")}.`;
  const base = api.routes.missingBase(source);
  if (base && !`/${segments.join("/")}`.startsWith(base))
    return `The document's paths are under ${base}. Add that to the source's url.`;
  const near = api.routes.nearest(method, source, segments);
  return near ? `Did you mean ${nameOf(near)}?` : `Correct the path, or ${api.file}.`;
}

export function judge(request: Request, context: TypeContext): Verdict {
  const { api, spec } = request;
  const target = targetFor(request, context);
  const { method, path } = targetOf(spec);
  const matches = api.routes.matches(target.source, target.segments);
  const tried = matches.flatMap((match) => {
    const findings = match.route.method === method && tryRoute(request, target, match, context);
    // As in a router, a fixed segment wins over a template, from the left.
    const rank = `${Number(match.fits.includes(MAY_BECOME))}${match.fits.includes(FILLS) ? match.fits.join("") : ""}`;
    return findings ? { ...match, findings, rank } : [];
  });
  const [best, second] = tried.sort((a, b) => a.rank.localeCompare(b.rank) || a.findings.length - b.findings.length);
  if (!best) {
    const message = `the document has no ${nameOf({ method, path: path.replace(/\?.*/s, "") })}`;
    const finding = { code: "not-in-api", message, hint: routeHint(request, target, matches) };
    return { findings: target.isHidden ? [] : [[[method], finding]] };
  }
  // Then the caller chooses the operation.
  if (best.fits.includes(MAY_BECOME)) return { findings: [] };
  const isTied = second?.rank === best.rank && second.findings.length === best.findings.length;
  return { findings: best.findings, route: isTied && second.route !== best.route ? undefined : best.route.index };
}
