import type { DriftSettings } from "../../core/drift/settings.ts";
import type { Backtest } from "../../core/episodes/backtest.ts";
import { count } from "../format.ts";

function describe(doer: string, { scores, latched, tolerance }: Backtest, settings: DriftSettings): string {
  const played = `Backtest of "${doer}", on ${count(scores, "score")} in time order:`;
  if (!latched) return `${played} the drift alarm would not have latched, at a tolerance of ${settings.tolerance}.`;
  const advice =
    tolerance === null
      ? "No tolerance would have kept it quiet."
      : `The least tolerance that would not is ${tolerance}. If that traffic was healthy, put drift: { tolerance: ${tolerance} } in the gate and calibrate again. If it was not, calibrate with --since.`;
  return `${played} the drift alarm would have latched at ${latched.at}, as scores moved ${latched.direction}.\n${advice}`;
}

export function describeBacktests(backtests: Record<string, Backtest>, settings: DriftSettings): string {
  return Object.entries(backtests)
    .map(([doer, backtest]) => describe(doer, backtest, settings))
    .join("\n");
}
