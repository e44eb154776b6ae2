import { type Command, Option } from "commander";
import { replay } from "../../core/calibrate/replay.ts";
import { LIMIT_NAMES, type LimitName } from "../../core/gate/risk.ts";
import { loadGate } from "../bundle/load.ts";
import { episodeFile, useEpisodes } from "../input/episodes.ts";
import { type EpisodeOptions, repeatedLimits, share, wholeNumber, withEpisodeOptions } from "../options.ts";
import { progressBar } from "../progress.ts";
import { gateEnvironment } from "../project/settings.ts";
import { describeReplay } from "../replay-text.ts";
import { EXIT, printResult, warn } from "../terminal.ts";

interface ReplayOptions extends EpisodeOptions {
  splits?: number;
  heldOut?: number;
  limit?: number[];
  sweep?: LimitName;
}

async function run(name: string, file: string, options: ReplayOptions): Promise<void> {
  const dir = process.cwd();
  const { gate } = await loadGate(dir, name);
  const { splits, heldOut, limit: alphas, sweep, seed, allowFailures } = options;
  const progress = progressBar("Replaying");
  const env = await gateEnvironment(dir);
  const settings = { splits, heldOut, alphas, sweep, seed, allowFailures, env, onSplit: progress.update };
  const source = await episodeFile(file, gate, options);
  const result = await useEpisodes(source, (episodes) => replay(gate, episodes, settings)).finally(progress.end);
  result.warnings?.forEach(warn);
  printResult(options, { gate: name, ...result }, describeReplay(name, result));
  if (!Object.values(result.strata).some(({ feasible }) => feasible)) process.exitCode = EXIT.void;
}

export function register(program: Command): void {
  const command = program
    .command("replay")
    .description("measure a gate on held-out episodes, beside the ungated agent")
    .argument("<gate>")
    .argument("<file>", "episodes, as for calibrate")
    .option("--splits <n>", "how many random splits (default: 50)", wholeNumber(1))
    .option("--held-out <share>", "the share that each split holds out (default: 0.3)", share)
    .addOption(
      new Option("--sweep <limit>", "the limit to try at other values (default: the gate's first)").choices(
        LIMIT_NAMES,
      ),
    )
    .option(
      "--alpha, --limit <values>",
      "those values (default: 0.01,0.02,0.05,0.1,0.2, or some around a cost)",
      repeatedLimits,
    );
  withEpisodeOptions(command).action(run);
}
