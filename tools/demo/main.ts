// `npm run demo`: simulated agents use the example gates on the local worker. Every figure is from the worker's replies.
import { randomInt } from "node:crypto";
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { devKeys } from "../../cli/project/keyring.ts";
import { messageOf } from "../../core/errors.ts";
import { approval } from "./approval.ts";
import { clearOldAlarms, driftAndRecovery, lastingDrift } from "./drift.ts";
import { hazards } from "./hazards.ts";
import { leftovers } from "./leftovers.ts";
import { Stage } from "./stage.ts";
import { everydayTraffic, fourVerdicts } from "./traffic.ts";
import { findOrStartWorker } from "./worker.ts";

const SCENES = [
  clearOldAlarms,
  fourVerdicts,
  everydayTraffic,
  approval,
  hazards,
  driftAndRecovery,
  lastingDrift,
  leftovers,
];

const options = new Command("npm run demo --")
  .option(
    "--port <n>",
    "the local worker's port; a worker is started if none answers, and 0 picks a free port",
    wholeNumber(0, 65535),
    8787,
  )
  // The default seed is random, because repeating the same traffic could raise a false drift alarm.
  .option("--seed <n>", "the seed of the simulated traffic (default: a new one each time)", wholeNumber(0, 2 ** 31))
  .option("--exit", "stop a worker that the demo started, instead of leaving it to serve")
  .parse()
  .opts<{ port: number; seed?: number; exit?: true }>();

try {
  const { url, started } = await findOrStartWorker(options.port);
  const { tokens } = await devKeys(process.cwd());
  const stage = new Stage(url, tokens, options.seed ?? randomInt(1000, 1_000_000));
  console.log(`Simulated agents, with seed ${stage.seed}, against ${url}`);
  for (const scene of SCENES) await scene(stage);
  if (started && options.exit) process.exit();
  console.log(`\nOpen ${url}/console and sign in with the local admin key:\n  ${tokens.admin}`);
  if (started) console.log("The worker serves until you press Ctrl-C.");
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
