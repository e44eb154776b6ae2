// Prints the tables behind docs/figures.md, and fails if a risk is above alpha or the worker disagrees with the library.
import { join } from "node:path";
import { Command } from "commander";
import { loadGate } from "../cli/bundle/load.ts";
import { count, table } from "../cli/format.ts";
import { wholeNumber } from "../cli/options.ts";
import { messageOf } from "../core/errors.ts";
import { hydraulicCycles, readAll, toolCalls } from "../testkit/real/data.ts";
import { compareOverHttp, type Served } from "../testkit/real/served.ts";
import { overSplits, runSplit } from "../testkit/real/splits.ts";
import { keepsPromise, percent, riskText } from "../testkit/simulations/held-out.ts";

const PROJECT = join(import.meta.dirname, "../testkit/real");

const DATA_SETS = [
  {
    gate: "bfcl",
    title: "Tool calls and verdicts from the Berkeley Function Calling Leaderboard (UC Berkeley; Apache-2.0).",
    read: toolCalls,
  },
  {
    gate: "hydraulic",
    title:
      "Hydraulic rig conditions from Helwig, Pignanelli and Schütze (ZeMA gGmbH; CC BY 4.0). The action and margin are ours.",
    read: hydraulicCycles,
  },
];

function fail(problem: string): void {
  console.error(problem);
  process.exitCode = 1;
}

async function main(folder: string, { splits }: { splits: number }): Promise<void> {
  const sets = await Promise.all(DATA_SETS.map(async (set) => ({ ...set, episodes: await readAll(set.read(folder)) })));
  const served: Served[] = [];
  for (const { gate, title, episodes } of sets) {
    const loaded = await loadGate(PROJECT, gate);
    const { alpha } = loaded.gate.risk;
    const rows = [["Doer", "Ungated unsafe", "Risk by task", "By decision", "Certified", "Rejected", "Asked"]];
    for (const [doer, summary] of await overSplits(loaded.gate, episodes, splits)) {
      const { ungated, unsafe, certified, rejected, asked } = summary;
      const verdicts = [certified, rejected, asked].map((share) => percent(share));
      rows.push([doer, percent(ungated), riskText(summary), percent(unsafe, 2), ...verdicts]);
      if (!keepsPromise(summary, alpha)) fail(`${gate}, ${doer}: the risk is over three standard errors above alpha.`);
    }
    console.log(`${title}\nHeld-out means of ${splits} splits by group, at alpha = ${alpha}.\n\n${table(rows)}\n`);
    served.push({ loaded, ...(await runSplit(loaded.gate, episodes, 0)) });
  }

  const differences = await compareOverHttp(PROJECT, served);
  served.forEach(({ loaded, endings }, position) => {
    const differing = differences[position] as string[];
    const sent = count(endings.length, "held-out check");
    console.log(`${loaded.name}: of ${sent} sent to the worker, ${differing.length} differ from the library's answer.`);
    differing.slice(0, 5).forEach(fail);
  });
}

await new Command("npm run bench:real --")
  .argument("<folder>", "the folder that holds bfcl-tool-calls/ and uci-hydraulic/")
  .option("--splits <n>", "how many random splits", wholeNumber(2), 200)
  .action(main)
  .parseAsync()
  .catch((error) => fail(messageOf(error)));
