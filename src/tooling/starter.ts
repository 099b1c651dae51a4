import type { Dict } from "../util/json.js";

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

const FOR_EDITORS = "# yaml-language-server: $schema=../node_modules/toolsheet/dist/manifest.schema.json";

/** The files of a new project. `archive` is the path, within that project, of toolsheet's tarball. */
export function starterFiles(name: string, archive: string, devDependencies: Dict<string>): Dict<string> {
  return {
    "manifest/server.yaml": `${FOR_EDITORS}
server:
  name: ${JSON.stringify(name)}
  version: 0.1.0
  # A caller of a read-only tool can read on where a result was cut, and pick the keys of its items.
  cursor: true
  fields: true
`,
    // All that belongs to the example is in one file, so that deleting it leaves nothing stale.
    "manifest/greet.yaml": `${FOR_EDITORS}
server:
  instructions: Greets people by name.

tools:
  greet:
    description: Greet someone by name.
    input:
      required: [name]
      properties:
        name: { type: string, minLength: 1 }
        excited: { type: boolean, default: false, description: Ends with an exclamation mark. Off unless given. }
    handler: handlers/greet.ts
    tests:
      greets by name:
        input: { name: Ada }
        expect: Hello, Ada.
      needs a name:
        error: name
`,
    "handlers/greet.ts": `import type { Tool } from "./manifest.gen.js";

const greet: Tool<"greet"> = ({ name, excited }) => \`Hello, \${name}\${excited ? "!" : "."}\`;
export default greet;
`,
    "package.json": json({
      name,
      private: true,
      type: "module",
      scripts: {
        codegen: "toolsheet codegen",
        dev: "toolsheet dev",
        start: "toolsheet serve",
        test: "toolsheet codegen --check && tsc && toolsheet test",
      },
      dependencies: { toolsheet: `file:${archive}` },
      devDependencies,
    }),
    "tsconfig.json": json({
      compilerOptions: {
        target: "es2023",
        module: "nodenext",
        types: ["node"],
        strict: true,
        skipLibCheck: true,
        noEmit: true,
      },
      include: ["handlers"],
    }),
    "pnpm-workspace.yaml": `# pnpm installs nothing until each build script is allowed or denied. esbuild works without its own.
packages: []
allowBuilds:
  esbuild: false
`,
    ".gitignore": "node_modules/\n/bundle/\n.env\n.env.*\n!.env.example\n",
  };
}
