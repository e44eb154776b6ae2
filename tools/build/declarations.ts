import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { EXPORTED, SHARED } from "./packages.ts";
import { runTool } from "./run-tool.ts";

/** Group 1 is an import up to its specifier. An example in a comment does not begin its line. */
const IMPORT = /(^(?:import|export|\}).*\bfrom ["']|^import ["']|\bimport\(["'])([^"']+)/gm;
const VENDOR = "vendor";

const declarationOf = (path: string) => path.replace(/(\.d)?\.[jt]s$/, ".d.ts");
const isAtHand = (specifier: string) =>
  /^(node|cloudflare):/.test(specifier) || SHARED.some((name) => `${specifier}/`.startsWith(`${name}/`));

/** Where a bundled package's declarations go, within dist/. */
function vendored(specifier: string): string {
  const inModules = relative("node_modules", fileURLToPath(import.meta.resolve(specifier)));
  return posix.join(VENDOR, declarationOf(inModules.replaceAll("\\", "/")));
}

/**
 * Copies to dist/ the declarations that the exports reach. Users do not install a bundled package, so what they need
 * of its types is copied too: otherwise those would silently be `any`.
 */
function copyReached(emitted: string): void {
  const files = new Set(EXPORTED.map(({ types }) => posix.relative("dist", types)));
  for (const file of files) {
    const folder = posix.dirname(file);
    const source = file.startsWith(`${VENDOR}/`) ? join("node_modules", relative(VENDOR, file)) : join(emitted, file);
    const text = readFileSync(source, "utf8").replace(IMPORT, (whole, before: string, specifier: string) => {
      if (isAtHand(specifier)) return whole;
      const target = specifier.startsWith(".") ? declarationOf(posix.join(folder, specifier)) : vendored(specifier);
      files.add(target);
      const path = posix.relative(folder, target).replace(/\.d\.ts$/, ".js");
      return before + (path.startsWith("../") ? path : `./${path}`);
    });
    const path = resolve("dist", file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}

export async function writeDeclarations(): Promise<void> {
  const emitted = mkdtempSync(join(tmpdir(), "margingate-types-"));
  try {
    // The types of Workers clash with Node's, so the worker is a project apart.
    for (const project of ["worker", "tsconfig.build.json"]) {
      await runTool("typescript/bin/tsc", "--project", project, "--emitDeclarationOnly", "--outDir", emitted);
    }
    copyReached(emitted);
  } finally {
    rmSync(emitted, { recursive: true });
  }
}
