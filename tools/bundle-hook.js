import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

// Loading modules one by one is most of what a hook's run costs, so its entry is replaced with a small bundle.

/** esbuild keeps all of zod, with every locale, for `import { z }`, but only what is used of `import * as z`. */
const usedPartsOfZod = {
  name: "used parts of zod",
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace('import { z } from "zod"', 'import * as z from "zod"'),
      loader: "ts",
    }));
  },
};

/** What the hook imports only on need stays a file apart, with its own copy of what it uses. */
const LOADED_ON_NEED = ["cli/gating/routes-file.ts", "cli/gating/evidence.ts"];
const filesApart = {
  name: "files apart",
  setup(build) {
    build.onResolve({ filter: /\.ts$/ }, ({ path, kind }) => {
      const isApart = kind === "dynamic-import" && LOADED_ON_NEED.some((file) => basename(file) === basename(path));
      return isApart ? { path: `./${basename(path, ".ts")}.js`, external: true } : undefined;
    });
  },
};

await build({
  absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
  entryPoints: ["cli/hook/main.ts", ...LOADED_ON_NEED],
  outdir: "dist/cli/hook",
  entryNames: "[name]",
  bundle: true,
  minify: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // commander is CommonJS.
  banner: { js: 'import nodeModule from "node:module"; const require = nodeModule.createRequire(import.meta.url);' },
  plugins: [usedPartsOfZod, filesApart],
});
