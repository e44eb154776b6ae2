// Prints the table behind docs/figures.md. Everything is seeded, so it is the same on every run.
import { Argument, Command } from "commander";
import { table } from "../cli/format.ts";
import { wholeNumber } from "../cli/options.ts";
import { type Example, loadExample, trial, withoutProbes } from "../testkit/simulations/examples-trial.ts";
import { keepsPromise, percent, riskText } from "../testkit/simulations/held-out.ts";

const EXAMPLES = ["incident", "refunds", "reactor", "tool-calls", "cluster"];
const EPISODES = 2000;

async function rowFor(label: string, example: Example, runs: number): Promise<string[]> {
  console.error(`${label}…`);
  const summary = await trial(example, { runs, calibration: EPISODES, heldOut: EPISODES });
  if (!keepsPromise(summary, example.gate.risk.alpha)) {
    console.error(`${label}: the risk is over three standard errors above alpha.`);
    process.exitCode = 1;
  }
  const { cost, costError, ungatedCost } = summary;
  const limit = example.gate.risk.cost?.limit;
  if (limit !== undefined && !(cost <= limit + 3 * costError)) {
    console.error(`${label}: the cost is over three standard errors above its limit.`);
    process.exitCode = 1;
  }
  const lost =
    limit === undefined ? "" : `${cost.toFixed(0)} ± ${costError.toFixed(0)}, ungated ${ungatedCost.toFixed(0)}`;
  const { ungated, certified, rejected, asked, probed } = summary;
  const shares = [certified, rejected, asked, probed].map((share) => percent(share));
  return [label, percent(ungated), riskText(summary), ...shares, lost];
}

async function main(names: string[], { runs }: { runs: number }): Promise<void> {
  const rows = [["Gate", "Ungated unsafe", "Risk", "Certified", "Rejected", "Asked", "Probed", "Lost a decision"]];
  for (const name of names) {
    const example = await loadExample(name);
    const plain = withoutProbes(example);
    rows.push(await rowFor(name, example, runs));
    if (plain) rows.push(await rowFor(`${name}, no probe`, plain, runs));
  }
  const method = `Means of ${runs} runs, each calibrated on ${EPISODES} simulated episodes and scored on as many others.`;
  console.log(`${method}\n\n${table(rows)}`);
}

await new Command("npm run bench:examples --")
  .addArgument(new Argument("[gates...]", "which examples").choices(EXAMPLES).default(EXAMPLES))
  .option("--runs <n>", "how many calibrations of each", wholeNumber(2), 20)
  .action(main)
  .parseAsync();
