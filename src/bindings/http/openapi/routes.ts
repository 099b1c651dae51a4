// Finds the operations that a method and a path may mean.

import { distance } from "fastest-levenshtein";
import { type Dict, unique } from "../../../util/json.js";
import { percentDecode } from "../../../util/url-credentials.js";
import { NO_NOTES } from "./document.js";
import { type DocumentedOperation, operationsIn, serverUrls } from "./operations.js";

/** Stands for a part of a path that is filled in later, on either side. */
export const GAP = "\0";

export interface Route extends DocumentedOperation {
  index: number;
  segments: string[];
  /** For each segment, the parameter that is the whole of it. */
  names: (string | undefined)[];
}

/** Where a request goes. The origin is empty if only a variable knows it. */
export interface Address {
  origin: string;
  path: string;
}

const segmentsOf = (path: string) => path.replace(/^\//, "").split("/").map(percentDecode);

export function addressOf(url: string): Address {
  const [, origin = "", path = ""] = /^(\w+:\/\/[^/?#]*|\0)?([^?#]*)/.exec(url) ?? [];
  return {
    origin: origin.includes(GAP) ? "" : origin.replace(/\/\/.*@/, "//").toLowerCase(),
    path: path.replace(/\/$/, ""),
  };
}

/** Whether some filling of the template's gaps gives this text. */
function covers(template: string, text: string): boolean {
  if (!template.includes(GAP)) return false;
  const [first = "", ...rest] = template.split(GAP);
  const last = rest.pop() ?? "";
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    at = text.indexOf(part, at + 1);
    if (at < 0) return false;
    at += part.length;
  }
  return text.length - last.length > at && text.endsWith(last);
}

/**
 * How a segment that is sent fits the document's, best first: it is the same, it fills a template, or it may become the
 * document's when it is filled in.
 */
export const [SAME, FILLS, MAY_BECOME] = [0, 1, 2];

function fitOf(sent: string, documented: string): number | undefined {
  if (sent === documented) return SAME;
  if (covers(documented, sent)) return FILLS;
  return covers(sent, documented) ? MAY_BECOME : undefined;
}

export interface Match {
  route: Route;
  fits: number[];
  /** How many segments at the start of the whole path are the server's. */
  skipped: number;
}

export class Routes {
  readonly #all: Route[] = [];
  readonly #byLength = new Map<number, Route[]>();
  readonly #servers: Address[];

  constructor(document: Dict) {
    const operations = operationsIn(document, NO_NOTES);
    for (const operation of operations) {
      const written = segmentsOf(operation.path.replace(/[?#].*/s, ""));
      const segments = written.map((segment) => segment.replace(/\{[^{}]+\}/g, GAP));
      const names = written.map((segment) => /^\{([^{}]+)\}$/.exec(segment)?.[1]);
      const others = this.#byLength.get(segments.length) ?? [];
      const route = { ...operation, index: this.#all.length, segments, names };
      this.#all.push(route);
      others.push(route);
      this.#byLength.set(segments.length, others);
    }
    const urls = [document, ...operations.map(({ spec }) => spec)].flatMap(({ servers }) => serverUrls(servers));
    this.#servers = unique(urls).map(addressOf);
  }

  at(index: number): Route {
    return this.#all[index] as Route;
  }

  /** The server's base path, if the source has that server's origin and stops short of it. */
  missingBase({ origin, path }: Address): string | undefined {
    const same = this.#servers.filter((server) => origin && server.origin === origin);
    return same.every((server) => server.path.startsWith(`${path}/`)) ? same[0]?.path : undefined;
  }

  /** Each length that the server's part of a whole path may have. A source's URL may stand for any server. */
  #baseLengths(source: Address, whole: string[]): number[] {
    const basesOf = (path: string) => (path ? segmentsOf(path) : []);
    const starts = this.#servers
      .map(({ path }) => basesOf(path))
      .filter((base) => base.every((segment, index) => fitOf(whole[index] ?? "", segment) !== undefined));
    const lengths = starts.map(({ length }) => length);
    if (this.missingBase(source)) return lengths;
    return unique([basesOf(source.path).length, ...lengths, 0]);
  }

  /** The segments of the source's path and the request's, together. */
  static whole = (source: Address, path: string) => segmentsOf(`${source.path}/${path.replace(/^\//, "")}`);

  /** The routes of every method that the path fits. */
  matches(source: Address, whole: string[]): Match[] {
    return this.#baseLengths(source, whole).flatMap((skipped) =>
      (this.#byLength.get(whole.length - skipped) ?? []).flatMap((route) => {
        const fits: number[] = [];
        for (const [index, segment] of route.segments.entries()) {
          const fit = fitOf(whole[skipped + index] ?? "", segment);
          if (fit === undefined) return [];
          fits.push(fit);
        }
        return { route, fits, skipped };
      }),
    );
  }

  /** The route that is spelt most like this one, if any is close. */
  nearest(method: string, source: Address, whole: string[]): Route | undefined {
    const paths = this.#baseLengths(source, whole).map((skipped) => whole.slice(skipped).join("/"));
    let [best, least]: [Route | undefined, number] = [undefined, Number.POSITIVE_INFINITY];
    for (const route of this.#all) {
      const documented = route.segments.join("/");
      const edits = Math.min(...paths.map((path) => distance(path, documented)));
      const cost = edits + (route.method === method ? 0 : 0.5);
      if (cost < least && edits <= Math.max(2, documented.length / 2)) [best, least] = [route, cost];
    }
    return best;
  }
}
