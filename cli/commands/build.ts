import { relative } from "node:path";
import type { Command } from "commander";
import { bundleWorker, loadProject } from "../bundle/worker.ts";
import { count } from "../format.ts";
import { admitArtefacts } from "../project/admit-artefacts.ts";
import { requireRoom } from "../project/artefact-size.ts";
import { checkDeploy } from "../project/deploy-checks.ts";
import { wranglerTarget } from "../project/wrangler-target.ts";
import { type JsonOption, jsonOption, printResult, warn } from "../terminal.ts";

/** Whatever wrangler is doing counts as publishing, unless it is known not to be. */
const LOCAL_COMMANDS = ["", "dev", "types"];

interface BuildOptions extends JsonOption {
  allowStale?: boolean;
  env?: string;
}

async function build(options: BuildOptions): Promise<void> {
  const publishing = !LOCAL_COMMANDS.includes(process.env.WRANGLER_COMMAND ?? "");
  const project = await loadProject(process.cwd());
  requireRoom(project.gates);
  const findings = await admitArtefacts(project, { purpose: "deploy", allowStale: options.allowStale || !publishing });
  if (!findings) return;
  if (publishing || options.env !== undefined) {
    const target = wranglerTarget(project.dir);
    (await checkDeploy(project.dir, { ...target, environment: options.env ?? target.environment })).forEach(warn);
  }
  const bundle = relative(project.dir, await bundleWorker(project));
  printResult(options, { bundle, gates: findings }, `Built ${bundle} with ${count(project.gates.length, "gate")}.`);
}

export function register(program: Command): void {
  program
    .command("build")
    .description("bundle the gates and their artefacts into the worker (wrangler runs this)")
    .option("--allow-stale", "let a deploy go on although an artefact no longer matches its gate")
    .option("--env <name>", "the environment of wrangler.toml to check (default: the one that wrangler is deploying)")
    .addOption(jsonOption())
    .action(build);
}
