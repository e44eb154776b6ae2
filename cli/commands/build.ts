import { relative } from "node:path";
import type { Command } from "commander";
import { bundleWorker, loadProject } from "../bundle/worker.ts";
import { count } from "../format.ts";
import { helpFooter } from "../help.ts";
import { admitArtefacts } from "../project/admit-artefacts.ts";
import { requireRoom } from "../project/artefact-size.ts";
import { checkDeploy } from "../project/deploy-checks.ts";
import { wranglerTarget } from "../project/wrangler-target.ts";
import { type JsonOption, jsonOption, printResult, warn } from "../terminal.ts";

/** The wrangler commands that publish nothing. Any other command is treated as a deploy. */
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

const HELP = helpFooter(
  ["build --env staging"],
  `During a deploy, the build stops if an artefact no longer matches its gate, has
expired or has a bad signature. To deploy anyway, set MARGINGATE_ALLOW_STALE=1.
A gate with no artefact is deployed as VOID.

The build also stops if the artefacts total more than 14 MiB, which is all that
a Worker's memory can serve. That is about 280 doers with 1,000 labels each.
"margingate serve" has no such limit.`,
);

export function register(program: Command): void {
  program
    .command("build")
    .description("bundle the gates and their artefacts into the worker (wrangler runs this)")
    .option("--allow-stale", "deploy even if an artefact no longer matches its gate")
    .option("--env <name>", "the environment of wrangler.toml to check (default: the one that wrangler is deploying)")
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(build);
}
