import { attempt, dictOf, itemsOf, type Notes, resolve } from "../../../bindings/http/openapi/document.js";
import { serverUrls } from "../../../bindings/http/openapi/operations.js";
import { formatReference } from "../../../manifest/template.js";
import type { Variable } from "../../../manifest/types.js";
import { digest } from "../../../util/cache.js";
import { type Dict, own, toList, unique, valueAt } from "../../../util/json.js";
import type { Names } from "../imported.js";
import { type Operation, snakeCase } from "./operations.js";
import { absoluteUrl, type Credential, credentialOf, type Declare } from "./security.js";

/** The server that an operation is sent to, and its credentials and scopes by the name of their security scheme. */
export interface Access {
  server: string;
  credentials: Map<string, Credential>;
  scopes: Dict<string[]>;
}

/** The key of the variable that holds the URL of the API's main server. */
export const MAIN_URL = "url main";

/**
 * Creates one source for each combination of server and credentials, so that a secret is sent only where the document
 * asks for it.
 */
export class Sources {
  readonly #sources = new Map<string, Access & { name: string }>();

  constructor(
    private readonly document: Dict,
    private readonly api: string,
    private readonly url: string | undefined,
    private readonly taken: { sources: Names; env: Names },
    private readonly notes: Notes,
  ) {}

  accessOf({ spec }: Operation): Access {
    const server = this.url ?? serverOf(spec.servers) ?? serverOf(this.document.servers) ?? "";
    const access: Access = { server, credentials: new Map(), scopes: {} };
    for (const [name, scopes] of itemsOf(spec.security).flatMap((choice) => Object.entries(dictOf(choice)))) {
      const written = valueAt(this.document, ["components", "securitySchemes", name]);
      const what = `security scheme ${name}`;
      const credential = attempt(this.notes, what, () => credentialOf(resolve(this.document, written)));
      if (!credential || access.credentials.has(name)) continue;
      const isRival = ({ slot, sole }: Credential) => sole && sole === credential.sole && slot === credential.slot;
      const [rival] = [...access.credentials].find(([, other]) => isRival(other)) ?? [];
      if (rival) this.notes.skipped(`${what}, where ${rival} is taken too: both fill the ${credential.slot}`);
      else {
        access.credentials.set(name, credential);
        access.scopes[name] = itemsOf(scopes).map(String);
      }
    }
    return access;
  }

  /** The main server keeps its key when its URL changes. Keys are saved in the base, so none holds a URL. */
  #keyOf(server: string): string {
    return server === (this.url ?? serverOf(this.document.servers) ?? "") ? "main" : digest(server).slice(0, 12);
  }

  /** Returns the name of the source for this access, and creates the source if it is new. */
  use(access: Access): string {
    const schemes = [...access.credentials.keys()].sort();
    const key = [this.#keyOf(access.server), ...schemes].join(" ");
    const suffix = this.#sources.size === 0 ? "" : `_${snakeCase(schemes.join(" "), "public", 40)}`;
    const source = this.#sources.get(key) ?? { ...access, name: this.taken.sources.claim(this.api + suffix, key) };
    this.#sources.set(key, source);
    for (const name of schemes)
      source.scopes[name] = unique([source, access].flatMap(({ scopes }) => own(scopes, name) ?? []));
    return source.name;
  }

  /** `openapi` is the path of the document's copy. */
  write(openapi: string): { env: Dict<Variable>; sources: Dict } {
    const env: Dict<Variable> = {};
    const declare = (key: string, words: string[], variable: Variable) => {
      const wanted = unique([this.api, ...words].join("_").toUpperCase().split("_"))
        .filter(Boolean)
        .join("_");
      const name = this.taken.env.claim(wanted, key);
      env[name] = variable;
      return name;
    };
    const all = [...this.#sources.values()];
    const hasSeveral = unique(all.flatMap(({ credentials }) => [...credentials.keys()])).length > 1;
    const sources = all.map(({ name, server, credentials, scopes }) => {
      const description = `The base URL of the API${server ? `, which the document gives as ${server}` : ""}.`;
      const isKnown = absoluteUrl(server) !== undefined;
      const url = declare(`url ${this.#keyOf(server)}`, ["URL"], isKnown ? { default: server } : { description });
      const example = /^\/[^/]/.test(server) ? ` to one with its base path, as in https://HOST${server}` : "";
      if (!isKnown) this.notes.changed(`the document has no absolute server URL; set ${url}${example}`);
      const http: Dict = { url: formatReference(["env", url]), openapi };
      const declarerFor = (scheme: string): Declare => {
        const prefix = hasSeveral ? snakeCase(scheme, "auth") : "";
        return (end, variable) => formatReference(["env", declare(`${end} ${scheme}`, [prefix, end], variable)]);
      };
      for (const [scheme, credential] of credentials) {
        const parts = credential.write(declarerFor(scheme), own(scopes, scheme) ?? []);
        for (const [key, part] of Object.entries(parts))
          http[key] = key === "headers" ? withHeaders(dictOf(http[key]), part) : { ...dictOf(http[key]), ...part };
      }
      // A source has one `oauth`, and a login can do without, since its token may be pasted.
      for (const [scheme, { login }] of credentials)
        if (login) http.oauth ??= login(declarerFor(scheme), own(scopes, scheme) ?? []);
      return [name, { http }];
    });
    return { env, sources: Object.fromEntries(sources) };
  }
}

/** Adds headers. A second value for a name becomes an alternative to the first. */
function withHeaders(headers: Dict, added: Dict): Dict {
  const merged = new Map(Object.entries(headers));
  for (const [name, value] of Object.entries(added)) {
    const known = [...merged.keys()].find((other) => other.toLowerCase() === name.toLowerCase());
    merged.set(known ?? name, known ? [...toList(merged.get(known)), value] : value);
  }
  return Object.fromEntries(merged);
}

/** The URL of the first absolute server, or else of the first server, with its variables set to their defaults. */
function serverOf(servers: unknown): string | undefined {
  const urls = serverUrls(servers);
  return urls.find(absoluteUrl) ?? urls[0];
}
