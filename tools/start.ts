// `npm start`: calibrates each example gate that has no valid artefact on simulated episodes, then serves them all.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { loadProject } from "../cli/bundle/worker.ts";
import { describeShares } from "../cli/calibration-summary.ts";
import { feasibleStrata } from "../cli/calibration-text.ts";
import { count } from "../cli/format.ts";
import { checkArtefacts, readArtefact } from "../cli/project/artefacts.ts";
import { localPath, prepareLocalFolder } from "../cli/project/layout.ts";
import { hasSigningKeyFile, SIGNING_KEY_VARIABLE } from "../cli/project/signing-key.ts";
import { simulatedLines, simulatorFile } from "../cli/project/simulator.ts";
import { runCommand } from "../cli/run.ts";

const MAIN = fileURLToPath(new URL("../cli/main.ts", import.meta.url));
const dir = process.cwd();

/** Hides the command's standard output unless it fails. Its warnings and errors always show. */
function runQuietly(...args: string[]): void {
  const { status, stdout, error } = spawnSync(process.execPath, [MAIN, ...args], {
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
  });
  if (error) throw error;
  if (status === 0) return;
  console.error(`${stdout}error: "margingate ${args.join(" ")}" failed, so no gate is served.`);
  process.exit(status ?? 1);
}

/** One line, with the shares of all the gate's doers together. */
async function describeCalibrated(gate: string): Promise<string> {
  const { artefact } = await readArtefact(dir, gate);
  const strata = feasibleStrata(artefact?.strata ?? {}).map(([, stratum]) => stratum);
  const episodes = strata.reduce((sum, { counts }) => sum + counts.episodes, 0);
  const share = (kind: "certified" | "asked" | "rejected") =>
    strata.reduce((sum, { counts, summary }) => sum + counts.episodes * summary[kind], 0) / episodes;
  const shares = describeShares({ certified: share("certified"), asked: share("asked"), rejected: share("rejected") });
  return `Calibrated ${gate} on ${count(episodes, "simulated episode")}: ${shares}.`;
}

await prepareLocalFolder(dir);
if (!hasSigningKeyFile(dir) && !process.env[SIGNING_KEY_VARIABLE]) runQuietly("keygen");
for (const { gate, state } of await checkArtefacts(await loadProject(dir))) {
  if ((state !== "missing" && state !== "stale") || !existsSync(simulatorFile(gate))) continue;
  const episodes = localPath(dir, `${gate}.episodes.jsonl`);
  await writeFile(episodes, simulatedLines(dir, gate));
  runQuietly("calibrate", gate, episodes);
  console.log(await describeCalibrated(gate));
}
await runCommand(["dev", ...process.argv.slice(2)]);
