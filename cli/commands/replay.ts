import { type Command, Option } from "commander";
import { replay } from "../../core/calibrate/replay.ts";
import { LIMIT_NAMES, type LimitName } from "../../core/gate/risk.ts";
import { loadGate } from "../bundle/load.ts";
import { openSources, refuseFailedEvidence, type SourceOptions, withSourceOptions } from "../episode-sources.ts";
import { helpFooter } from "../help.ts";
import { useEpisodes } from "../input/episodes.ts";
import { describeEpisodes } from "../ledger/episodes-text.ts";
import { repeatedLimits, share, wholeNumber } from "../options.ts";
import { progressBar } from "../progress.ts";
import { gateEnvironment } from "../project/settings.ts";
import { describeReplay } from "../replay-text.ts";
import { EXIT, printResult, warn } from "../terminal.ts";

interface ReplayOptions extends SourceOptions {
  splits?: number;
  heldOut?: number;
  limit?: number[];
  sweep?: LimitName;
}

async function run(name: string, file: string | undefined, options: ReplayOptions): Promise<void> {
  const dir = process.cwd();
  const loaded = await loadGate(dir, name);
  const { gate } = loaded;
  const { splits, heldOut, limit: alphas, sweep, seed, allowFailures } = options;
  const progress = progressBar("Replaying");
  const env = await gateEnvironment(dir);
  const settings = { splits, heldOut, alphas, sweep, seed, allowFailures, env, onSplit: progress.update };
  const sources = await openSources({ ...loaded, env }, file, options);
  const { main, evidence } = sources;
  const result = await useEpisodes(main, (episodes) => replay(gate, episodes, settings)).finally(progress.end);
  refuseFailedEvidence(sources, options);
  result.warnings?.forEach(warn);
  const paragraphs = [main.ledger && describeEpisodes(main.ledger), evidence?.describe(), describeReplay(name, result)];
  const data = { gate: name, ...result, ledger: main.ledger?.summary, evidence: evidence?.counts };
  printResult(options, data, paragraphs.filter(Boolean).join("\n\n"));
  if (!Object.values(result.strata).some(({ feasible }) => feasible)) process.exitCode = EXIT.void;
}

export function register(program: Command): void {
  const command = program
    .command("replay")
    .description("measure a gate on held-out episodes, and compare it with having no gate")
    .argument("<gate>")
    .option("--splits <n>", "how many random splits (default: 50)", wholeNumber(1))
    .option("--held-out <share>", "the share that each split holds out (default: 0.3)", share)
    .addOption(
      new Option("--sweep <limit>", "the limit to try at other values (default: the gate's first)").choices(
        LIMIT_NAMES,
      ),
    )
    .option(
      "--alpha, --limit <values>",
      "the values to try for that limit (default: 0.01,0.02,0.05,0.1,0.2, or values near the gate's cost limit)",
      repeatedLimits,
    );
  withSourceOptions(command)
    .addHelpText("after", helpFooter(["replay tank gates/tank/episodes.jsonl --limit 0.01,0.05"]))
    .action(run);
}
