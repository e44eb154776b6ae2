// `npm start`: calibrates each example on simulated episodes, unless its artefact still holds, then serves them all.
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { loadProject } from "../cli/bundle/worker.ts";
import { checkArtefacts } from "../cli/project/artefacts.ts";
import { localPath, prepareLocalFolder } from "../cli/project/layout.ts";
import { hasSigningKeyFile, SIGNING_KEY_VARIABLE } from "../cli/project/signing-key.ts";
import { simulatedLines, simulatorFile } from "../cli/project/simulator.ts";
import { runCommand } from "../cli/run.ts";

const dir = process.cwd();
await prepareLocalFolder(dir);
if (!hasSigningKeyFile(dir) && !process.env[SIGNING_KEY_VARIABLE]) await runCommand(["keygen"]);
for (const { gate, state } of await checkArtefacts(await loadProject(dir))) {
  if ((state !== "missing" && state !== "stale") || !existsSync(simulatorFile(gate))) continue;
  const episodes = localPath(dir, `${gate}.episodes.jsonl`);
  await writeFile(episodes, simulatedLines(dir, gate));
  await runCommand(["calibrate", gate, episodes]);
  if (process.exitCode) process.exit();
  console.log();
}
await runCommand(["dev", ...process.argv.slice(2)]);
