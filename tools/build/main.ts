// `npm run build`: makes dist/, which is all the code that the package ships.
import { chmod, rm } from "node:fs/promises";
import { packageRoot } from "../../cli/package.ts";
import { bundleCode, bundleHook } from "./code.ts";
import { writeDeclarations } from "./declarations.ts";
import { writeNotices } from "./notices.ts";
import { writePages } from "./pages.ts";
import { runTool } from "./run-tool.ts";
import { requireFresh, withStamp } from "./stamp.cjs";

async function writeScripts(): Promise<void> {
  // The worker holds the console.
  const pages = await writePages();
  writeNotices([...pages, await bundleCode(), await bundleHook()]);
  // In a checkout, npx sets this only the first time, so after a rebuild wrangler could not run `margingate build`.
  await chmod("dist/cli/main.js", 0o755);
}

function isFresh(): boolean {
  try {
    requireFresh("all");
    return true;
  } catch {
    return false;
  }
}

// An install from git has npm run `prepare` twice in the same clone.
if (process.argv.includes("--if-stale") && isFresh()) process.exit();

process.chdir(packageRoot);
await withStamp(async () => {
  await rm("dist", { recursive: true, force: true });
  const steps = [runTool("assemblyscript/bin/asc.js"), writeScripts(), writeDeclarations()];
  // A step that fails leaves no other running.
  await Promise.allSettled(steps);
  await Promise.all(steps);
});
