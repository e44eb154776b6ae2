import type { ArtefactUpdate } from "../../core/artefact/update.ts";
import type { CalibrationResult } from "../../core/calibrate/calibrate.ts";
import { type Backtest, backtest } from "../../core/episodes/backtest.ts";
import type { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import type { CurrentGate } from "../../core/episodes/usability.ts";
import { messageOf } from "../../core/errors.ts";
import type { Gate } from "../../core/gate/types.ts";
import { percent } from "../format.ts";
import { RemoteLedger } from "./remote.ts";
import type { SelectionOptions } from "./source.ts";

// Checks a calibration from the ledger against the previous artefact, and against recorded traffic.

export const describeDrop = ({ doer, from, to }: ArtefactUpdate["drops"][number]) =>
  `The share that "${doer}" has certified falls from ${percent(from)} to ${percent(to)}.`;

/** The reasons why an artefact from the ledger needs `--force`. It is easy to select the wrong decisions by mistake. */
export async function reasonsToNeedForce(
  { drops, lost }: ArtefactUpdate,
  name: string,
  gate: Gate,
  options: SelectionOptions,
): Promise<string[]> {
  const { doers } = lost.length > 0 ? await new RemoteLedger(name, options).status() : { doers: [] };
  const voided = doers.filter(({ doer, status }) => status !== "VOID" && lost.includes(doer));
  const draw = `margingate ledger sample ${name}${gate.risk.mode === "policy" ? " --doer DOER" : ""} --out FILE`;
  const isOfOne = gate.risk.mode === "agnostic" && options.doer !== undefined;
  return [
    ...drops.map(describeDrop),
    ...(drops.length > 0
      ? [`Unlabelled calls count as unsafe, and few labels certify little. Draw a sample to label: ${draw}`]
      : []),
    ...voided.map(({ doer }) => `"${doer}" would turn VOID: its thresholds no longer fit the gate. Calibrate it too.`),
    ...(isOfOne ? [`This gate's threshold serves every doer, and these episodes are of "${options.doer}" alone.`] : []),
  ];
}

/** The backtest is only advice, and the artefact is already written, so a failure becomes a warning. */
export async function backtestsOf(
  today: CurrentGate,
  { strata }: CalibrationResult,
  { selections }: LedgerEpisodes,
  options: SelectionOptions,
  warnings: string[],
): Promise<Record<string, Backtest> | undefined> {
  try {
    return await backtest(
      new RemoteLedger(today.name, options),
      today,
      strata,
      selections.flatMap(({ ranges }) => ranges),
    );
  } catch (error) {
    warnings.push(`The drift alarm could not be backtested: ${messageOf(error)}`);
    return undefined;
  }
}
