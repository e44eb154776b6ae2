import { globSync, statSync } from "node:fs";

/** Vitest's global set-up. A kernel built from other sources would fail the tests in ways that name no cause. */
export function setup() {
  const built = statSync("dist/margingate.wasm", { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const newer = globSync("assembly/*.ts").find((source) => statSync(source).mtimeMs > built);
  if (newer) throw new Error(`${newer} has changed since the last build. Run "npm run build".`);
}
