import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { helpFooter } from "../help.ts";
import { wholeNumber } from "../options.ts";
import { DEFAULT_COUNT, DEFAULT_SEED, simulatedLines } from "../project/simulator.ts";
import { jsonOption } from "../terminal.ts";

async function simulate(gate: string, options: { count?: number; seed: number }): Promise<void> {
  await pipeline(simulatedLines(process.cwd(), gate, options), process.stdout, { end: false });
}

export function register(program: Command): void {
  program
    .command("simulate <gate>")
    .description("print episodes from the gate's simulate.ts, as JSON Lines")
    .option(
      "--count <n>",
      `how many episodes (default: the defaultCount that simulate.ts exports, or ${DEFAULT_COUNT})`,
      wholeNumber(1),
    )
    .option("--seed <n>", "the same seed gives the same episodes", wholeNumber(0), DEFAULT_SEED)
    .addOption(jsonOption().hideHelp())
    .addHelpText("after", helpFooter(["simulate tank --count 500 > episodes.jsonl"]))
    .action(simulate);
}
