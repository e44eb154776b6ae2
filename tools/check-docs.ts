import { spawnSync } from "node:child_process";
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

// Compiles every TypeScript block of the docs (or of the files given) as a module of its own, against the built
// package. A block may import a gate as a project would: "./gates/tank/gate.ts". One that starts with a path is
// left to check-tutorial.ts.

const BLOCK = /^[ \t]*(`{3,})(?:ts|typescript)\b.*\n([\s\S]*?)^[ \t]*\1\s*$/gm;

const root = resolve(import.meta.dirname, "..");
const given = process.argv.slice(2);
const pages = given.length > 0 ? given : globSync(["README.md", "docs/**/*.md"], { cwd: root });
const snippets = pages.flatMap((page) => {
  const text = readFileSync(resolve(root, page), "utf8");
  // The blank lines give a block's code the line numbers that it has on its page.
  const blocks = [...text.matchAll(BLOCK)].filter(([, , code = ""]) => !/^\/\/ \S+\.ts\n/.test(code));
  return blocks.map((block) => ({
    page,
    code: `${text.slice(0, block.index).replace(/[^\n]/g, "")}\n${block[2]}`,
  }));
});
if (snippets.length === 0) throw new Error("found no TypeScript blocks");

// Inside the checkout, "margingate" resolves through the package's own exports.
mkdirSync(join(root, ".margingate"), { recursive: true });
const dir = mkdtempSync(join(root, ".margingate/snippets-"));
try {
  for (const [position, { code }] of snippets.entries()) writeFileSync(join(dir, `snippet-${position}.ts`), code);
  const compilerOptions = {
    paths: {},
    rootDirs: [dir, root, join(root, "template")],
    declaration: false,
    noEmit: true,
  };
  const config = { extends: join(root, "tsconfig.json"), compilerOptions, include: ["."] };
  writeFileSync(join(dir, "tsconfig.json"), JSON.stringify(config));
  const compiler = join(root, "node_modules/typescript/bin/tsc");
  const { status, stdout, stderr } = spawnSync(process.execPath, [compiler], { cwd: dir, encoding: "utf8" });
  const placed = stdout.replace(/^snippet-(\d+)\.ts/gm, (_, position) => snippets[position]?.page as string);
  console.log(status === 0 ? `${snippets.length} blocks compile.` : placed + stderr);
  process.exitCode = status === 0 ? 0 : 1;
} finally {
  rmSync(dir, { recursive: true });
}
