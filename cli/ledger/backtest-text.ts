import type { DriftSettings } from "../../core/drift/settings.ts";
import type { Backtest } from "../../core/episodes/backtest.ts";
import { count } from "../format.ts";

/** Even extreme scores need about this many blocks to latch the alarm. */
const FEWEST_BLOCKS = 10;

function describe(
  doer: string,
  { scores, from, skipped, partial, latched, tolerance }: Backtest,
  settings: DriftSettings,
): string {
  const notes = [
    partial && from && `only those from ${from}`,
    skipped > 0 && `${skipped} more could not be scored`,
  ].filter(Boolean);
  const played = `Backtest of "${doer}", on ${count(scores, "score")} in time order${notes.length > 0 ? ` (${notes.join("; ")})` : ""}:`;
  if (!latched) {
    const caveat = scores < FEWEST_BLOCKS * settings.block ? " That is too few scores to be conclusive." : "";
    return `${played} the drift alarm would not have latched, at a tolerance of ${settings.tolerance}.${caveat}`;
  }
  const advice =
    tolerance === null
      ? "No tolerance would have kept it quiet. Calibrate on more recent traffic, with --since."
      : `The lowest tolerance that keeps it quiet is ${tolerance}. If that traffic was healthy, set the gate's drift.tolerance to ${tolerance} and calibrate again. If it was not, calibrate on later traffic with --since.`;
  return `${played} the drift alarm would have latched at ${latched.at}, as scores moved ${latched.direction}.\n${advice}`;
}

export function describeBacktests(backtests: Record<string, Backtest>, settings: DriftSettings): string {
  return Object.entries(backtests)
    .map(([doer, backtest]) => describe(doer, backtest, settings))
    .join("\n");
}
