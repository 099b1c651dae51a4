// Indents the generated code. The library's formatter is ten times slower than the rest of codegen, and only
// indentation is needed.

interface Indented {
  text: string;
  depthBefore: number;
  depthAfter: number;
}

/** The blocks of the last file. An edit leaves nearly all of them as they were. */
let known = new Map<string, Indented>();

function indentBlock(block: string, depthBefore: number): Indented {
  let depth = depthBefore;
  const lines = block.split("\n").map((raw) => {
    const line = raw.trim();
    if (line.startsWith("*")) return `${"  ".repeat(depth)} ${line}`;
    if (line.startsWith("}")) depth--;
    const indented = line && "  ".repeat(depth) + line;
    if (line.endsWith("{") && !line.startsWith("/")) depth++;
    return indented;
  });
  return { text: lines.join("\n"), depthBefore, depthAfter: depth };
}

/** Joins blocks of whole lines. */
export function indent(blocks: string[]): string {
  const last = known;
  known = new Map();
  let depth = 0;
  const texts = blocks.map((block) => {
    const found = last.get(block);
    const indented = found?.depthBefore === depth ? found : indentBlock(block, depth);
    known.set(block, indented);
    depth = indented.depthAfter;
    return indented.text;
  });
  return texts.join("");
}
