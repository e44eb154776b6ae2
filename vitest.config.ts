import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { SlowFirst } from "./test/support/slow-first.ts";

const root = fileURLToPath(new URL(".", import.meta.url)).replaceAll("\\", "/");
const escaped = (text: string) => text.replace(/[$()*+.?[\]^{|}]/g, "\\$&");
const cores = availableParallelism();
const PYTHON = "test/scenarios/python.test.ts";

export default defineConfig({
  resolve: {
    alias: [{ find: /^margingate$/, replacement: fileURLToPath(new URL("core/index.ts", import.meta.url)) }],
  },
  test: {
    globalSetup: ["test/support/fresh-build.ts", "testkit/chromium.ts"],
    // Many tests spend their time waiting for leases and alarms, so a small machine runs two on each core.
    maxWorkers: Math.max(Math.min(2 * cores, 4), cores - 1),
    // A new process for each file would load Miniflare and the library, and compile their hot code, a hundred times.
    isolate: false,
    setupFiles: ["test/support/between-files.ts"],
    // With both cores busy, fewer collections and no helper threads take less CPU.
    execArgv: ["--min-semi-space-size=64", "--max-semi-space-size=64", "--single-threaded-gc"],
    sequence: { sequencer: SlowFirst },
    // Node loads the product itself. Vite's runner reaches each import through a getter, which slows the simulations.
    server: { deps: { external: [new RegExp(`^${escaped(root)}(core|cli|hosts|client|loaders)/`)] } },
    tags: [{ name: "long", description: "Too slow for `npm test`. CI runs it with `npm run test:long`." }],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      NODE_COMPILE_CACHE: `${root}node_modules/.cache/compiled`,
      // esbuild bundles a worker for most tests, and by default spends nearly half of that time collecting garbage.
      GOGC: "800",
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_SEND_ERROR_REPORTS: "false",
      WRANGLER_HIDE_BANNER: "true",
      WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
      CLOUDFLARE_CF_FETCH_ENABLED: "false",
    },
    projects: [
      {
        extends: true,
        test: { name: "main", include: ["test/**/*.test.ts"], exclude: ["test/conformance/**", PYTHON] },
      },
      // These need the Python package installed, which python/check.sh sees to.
      { extends: true, test: { name: "python", include: [PYTHON] } },
      // These read cases and data sets that are kept outside the repository.
      { extends: true, test: { name: "conformance", include: ["test/conformance/**/*.test.ts"] } },
    ],
  },
});
