import { relative } from "node:path";
import type { Command } from "commander";
import { bundleWorker, loadProject } from "../bundle/worker.ts";
import { count } from "../format.ts";
import { jsonOption } from "../options.ts";
import { checkArtefacts, describeFinding, isValid } from "../project/artefacts.ts";
import { deployWarnings } from "../project/deploy-warnings.ts";
import { EXIT, type JsonOption, note, printResult, warn } from "../terminal.ts";

/** Whatever wrangler is doing counts as publishing, unless it is known not to be. */
const LOCAL_COMMANDS = ["", "dev", "types"];

async function build(options: JsonOption & { allowStale?: boolean }): Promise<void> {
  const { WRANGLER_COMMAND = "", MARGINGATE_ALLOW_STALE = "" } = process.env;
  const allowStale = options.allowStale || ["1", "true"].includes(MARGINGATE_ALLOW_STALE);
  const publishing = !LOCAL_COMMANDS.includes(WRANGLER_COMMAND);
  const strict = publishing && !allowStale;

  const project = await loadProject(process.cwd());
  const findings = await checkArtefacts(project);
  for (const finding of findings) {
    if (finding.state === "stale" && strict) note(`error: ${describeFinding(finding)}`);
    else if (!isValid(finding)) warn(describeFinding(finding));
  }
  if (strict && findings.some(({ state }) => state === "stale")) {
    note("Calibrate again. To deploy as it is, with ASK in place of what was certified, set MARGINGATE_ALLOW_STALE=1.");
    process.exitCode = EXIT.void;
    return;
  }
  if (publishing) (await deployWarnings(project)).forEach(warn);
  const bundle = relative(project.dir, await bundleWorker(project));
  printResult(options, { bundle, gates: findings }, `Built ${bundle} with ${count(project.gates.length, "gate")}.`);
}

export function register(program: Command): void {
  program
    .command("build")
    .description("bundle the gates and their artefacts into the worker (wrangler runs this)")
    .option("--allow-stale", "let a deploy go on although an artefact no longer matches its gate")
    .addOption(jsonOption())
    .action(build);
}
