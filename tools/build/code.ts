import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { basename } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { packageRoot } from "../../cli/package.ts";
import { EXPORTED, SHARED } from "./packages.ts";

const COMMON = {
  bundle: true,
  format: "esm",
  target: "es2023",
  platform: "node",
  metafile: true,
  logLevel: "warning",
  absWorkingDir: packageRoot,
} satisfies BuildOptions;

/** What the command's entry and `serve` load by path. */
const NOT_EXPORTED = ["cli/run.ts", "cli/terminal.ts", "worker/self-hosted/worker.ts"];

/** An ES module has no `require`, and a banner that made one would land in the worker's files too. */
const builtins: Plugin = {
  name: "builtins",
  setup(build) {
    build.onResolve({ filter: /^[^.]/ }, ({ path, kind }) => {
      if (!isBuiltin(path)) return undefined;
      return kind === "require-call" ? { path, namespace: "builtin" } : { path, external: true };
    });
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `import builtin from "${path}"; module.exports = builtin;`,
    }));
  },
};

/**
 * The library, the client, the worker and the command, in one build, so that each module stands once and a class is
 * the same through every entry. Nothing is minified, for the sake of stack traces.
 */
export async function bundleCode(): Promise<Metafile> {
  const exported = EXPORTED.map((target) => target.default.replace(/^\.\/dist\/(.*)\.js$/, "$1.ts"));
  const { metafile } = await build({
    ...COMMON,
    entryPoints: [...exported, ...NOT_EXPORTED],
    outbase: ".",
    outdir: "dist",
    chunkNames: "chunks/[name]-[hash]",
    splitting: true,
    // No library may choose code that only Node can run.
    platform: "neutral",
    mainFields: ["module", "main"],
    external: [...SHARED, "cloudflare:*", "#wasm", "#freshness"],
    plugins: [builtins],
  });
  // Not bundled, so that it loads nothing before it knows whether it is the hook.
  const main = (await readFile("cli/main.ts", "utf8")).replaceAll('.ts")', '.js")');
  await build({ stdin: { contents: main, loader: "ts" }, outfile: "dist/cli/main.js", format: "esm" });
  return metafile;
}

/** esbuild keeps all of zod, with every locale, for `import { z }`, but only what is used of `import * as z`. */
const usedPartsOfZod: Plugin = {
  name: "used parts of zod",
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace('import { z } from "zod"', 'import * as z from "zod"'),
      loader: "ts",
    }));
  },
};

/** What the hook imports only on need stays a file apart, with its own copy of what it uses. */
const LOADED_ON_NEED = ["hosts/routes-file.ts", "hosts/evidence.ts"];
const filesApart: Plugin = {
  name: "files apart",
  setup(build) {
    build.onResolve({ filter: /\.ts$/ }, ({ path, kind }) => {
      const isApart = kind === "dynamic-import" && LOADED_ON_NEED.some((file) => basename(file) === basename(path));
      return isApart ? { path: `./${basename(path, ".ts")}.js`, external: true } : undefined;
    });
  },
};

/** commander requires this to start subcommands, which the hook has none of. */
const SELDOM_USED = "node:child_process";

/** An `import` of one of Node's modules evaluates its lazy exports, and so loads many more. A `require` does not. */
const requiredBuiltins: Plugin = {
  name: "required builtins",
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path, kind, namespace }) => {
      if (namespace === "required" || namespace === "on use") return { path, external: true };
      if (kind === "require-call" && path === SELDOM_USED) return { path, namespace: "on use" };
      return kind === "import-statement" ? { path, namespace: "required" } : { path, external: true };
    });
    build.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
    build.onLoad({ filter: /./, namespace: "on use" }, () => ({
      contents: `module.exports = new Proxy({}, { get: (_, name) => require("${SELDOM_USED}")[name] });`,
    }));
  },
};

/** Loading modules one by one is most of what a hook's run costs, so it has a small bundle that shares nothing. */
export async function bundleHook(): Promise<Metafile> {
  const { metafile } = await build({
    ...COMMON,
    entryPoints: ["hosts/hook/main.ts", "hosts/hook/main-local.ts", ...LOADED_ON_NEED],
    outdir: "dist/hosts/hook",
    entryNames: "[name]",
    minify: true,
    // commander is CommonJS.
    banner: { js: 'import nodeModule from "node:module"; const require = nodeModule.createRequire(import.meta.url);' },
    plugins: [usedPartsOfZod, filesApart, requiredBuiltins],
  });
  return metafile;
}
