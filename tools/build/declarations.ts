import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix, resolve } from "node:path";
import { EXPORTED, SHARED } from "./packages.ts";
import { runTool } from "./run-tool.ts";

/** Group 1 is an import up to its specifier. An example in a comment does not begin its line. */
const IMPORT = /(^(?:import|export|\}).*\bfrom ["']|^import ["']|\bimport\(["'])([^"']+)/gm;

const declarationOf = (path: string) => path.replace(/(\.d)?\.[jt]s$/, ".d.ts");
const isAtHand = (specifier: string) =>
  /^(node|cloudflare):/.test(specifier) || SHARED.some((name) => `${specifier}/`.startsWith(`${name}/`));

/**
 * Hono is bundled, but `createApp` gives an app that a user may mount in a Hono of their own, and its types match only
 * themselves. So they are the user's, and `any` for a user who has none.
 */
const HONO_IMPORT = /^import .* from "hono";$/gm;

/** Copies to dist/ the declarations that the exports reach. Any other package's types would silently be `any`. */
function copyReached(emitted: string): void {
  const files = new Set(EXPORTED.map(({ types }) => posix.relative("dist", types)));
  for (const file of files) {
    const text = readFileSync(join(emitted, file), "utf8").replace(
      IMPORT,
      (whole, before: string, specifier: string) => {
        if (isAtHand(specifier) || specifier === "hono") return whole;
        if (!specifier.startsWith("."))
          throw new Error(`${file} needs the types of ${specifier}, which users do not install`);
        files.add(declarationOf(posix.join(posix.dirname(file), specifier)));
        return before + specifier.replace(/\.ts$/, ".js");
      },
    );
    const path = resolve("dist", file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text.replace(HONO_IMPORT, "// @ts-ignore\n$&"));
  }
}

export async function writeDeclarations(): Promise<void> {
  const emitted = mkdtempSync(join(tmpdir(), "margingate-types-"));
  try {
    // The types of Workers clash with Node's, so the worker is a project apart.
    for (const project of ["worker", "tsconfig.build.json"]) {
      // Checking is half of the compiler's work, and `npm run typecheck` does it.
      await runTool(
        "typescript/bin/tsc",
        "--project",
        project,
        "--emitDeclarationOnly",
        "--noCheck",
        "--outDir",
        emitted,
      );
    }
    copyReached(emitted);
  } finally {
    rmSync(emitted, { recursive: true });
  }
}
