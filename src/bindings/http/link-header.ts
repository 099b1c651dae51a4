/** The target of `rel="next"`, as RFC 8288 writes it. A target or a quoted parameter may hold commas. */
export function nextLink(header: string): string | undefined {
  for (const [, target, parameters = ""] of header.matchAll(/<([^<>]*)>((?:"(?:[^"\\]|\\.)*"|[^"<])*)/g)) {
    const pairs = [...parameters.matchAll(/;\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;,]*))/g)];
    const [, , quoted, bare] = pairs.find(([, name]) => name?.toLowerCase() === "rel") ?? [];
    if (/(^|\s)next(\s|$)/i.test(quoted ?? bare ?? "")) return target;
  }
  return undefined;
}
