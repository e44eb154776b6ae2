import type { FeasibleStratum, Stratum } from "../core/calibrate/stratum.ts";
import type { LedgerEpisodes } from "../core/episodes/ledger-episodes.ts";
import type { Gate } from "../core/gate/types.ts";
import { describeGuarantees, describeInfeasible, feasibleStrata } from "./calibration-text.ts";
import { count, percent, table } from "./format.ts";
import { describeEpisodes, describeSelections } from "./ledger/episodes-text.ts";

// What `calibrate` prints by default. The tables behind `--verbose` are in calibration-text.ts.

const ROUNDING = 1e-9;

export function describeShares({ certified, asked, rejected }: Record<"certified" | "asked" | "rejected", number>) {
  return `${percent(certified)} of calls run unattended, ${percent(asked)} go to a person and ${percent(rejected)} are refused`;
}

function describeCost(doers: [string, FeasibleStratum][], hasOtherDoers: boolean): string {
  const [only] = doers;
  if (only && doers.length === 1) {
    const [doer, { counts, summary }] = only;
    const episodes = count(counts.episodes, "episode");
    return `On ${hasOtherDoers ? `the ${episodes} of "${doer}"` : `these ${episodes}`}, ${describeShares(summary)}.`;
  }
  const rows = doers.map(([doer, { counts, summary }]) => [
    doer,
    counts.episodes.toLocaleString("en"),
    ...[summary.certified, summary.asked, summary.rejected].map(percent),
  ]);
  return table([["Doer", "Episodes", "Run unattended", "Go to a person", "Refused"], ...rows]);
}

/** The share of calls that pass with no score, and what to call them. The summary gives that share only indirectly. */
function unscoredShare({ actions }: Gate, { summary }: FeasibleStratum): [share: number, kind: string] {
  const { certified, unsafe, unsafeOfCertified, byAction = [] } = summary;
  // `unsafe` is a share of all calls, and `unsafeOfCertified` counts the same calls among those certified by score.
  if (unsafeOfCertified > 0 && unsafeOfCertified < 1)
    return [certified - unsafe / unsafeOfCertified, "are read-only or pass by contract"];
  // `byAction` lists only the commonest actions, and is no use here if it leaves some calls out.
  const isWhole = byAction.reduce((sum, { proposed }) => sum + proposed, 0) > 1 - ROUNDING;
  const reads = byAction.filter(({ name }) => isWhole && actions?.get(name)?.readOnly);
  return [reads.reduce((sum, each) => sum + each.proposed * each.certified, 0), "are read-only"];
}

/** Calls that always pass make the overall share look better than the score is. */
function describeScored(gate: Gate, doers: [string, FeasibleStratum][]): string[] {
  return doers.flatMap(([doer, stratum]) => {
    const [unscored, kind] = unscoredShare(gate, stratum);
    if (unscored < ROUNDING || unscored > 1 - ROUNDING) return [];
    const ofOthers = Math.max(0, stratum.summary.certified - unscored) / (1 - unscored);
    const calls = doers.length > 1 ? `the calls of "${doer}"` : "calls";
    return `${percent(unscored)} of ${calls} ${kind}. Of the other calls, ${percent(ofOthers < ROUNDING ? 0 : ofOthers)} run unattended.`;
  });
}

/** The guarantee, what it costs, and each doer that could not be calibrated. */
export function summariseCalibration(gate: Gate, strata: Record<string, Stratum>, kept: string[]): string {
  const feasible = feasibleStrata(strata);
  const infeasible = describeInfeasible(strata, kept);
  if (feasible.length === 0) return infeasible.join("\n");

  // A loose alpha has a warning of its own, but the other limits can also be met by stopping nothing.
  const stoppingNothing = feasible
    .filter(([, { summary }]) => summary.unsafeExamples > 0 && summary.unsafeStopped === 0)
    .filter(([, { summary }]) => summary.suggestedAlpha === null)
    .map(([doer]) => `The gate stops no unsafe example of "${doer}". To stop some, tighten risk or add risk.ofUnsafe.`);
  const simulated = feasible.some(([, { counts }]) => counts.simulated)
    ? ["The episodes include simulated ones. Calibrate on real traffic before you rely on the guarantee."]
    : [];
  const estimated = feasible.some(([, { n, have }]) => n < have)
    ? ["These shares leave out the episodes that were set aside for tuning, so a count of all calls differs a little."]
    : [];
  const shares = [describeCost(feasible, infeasible.length > 0), ...describeScored(gate, feasible), ...estimated];
  const cost = [...shares, ...stoppingNothing, ...simulated, ...infeasible];
  return [...describeGuarantees(gate.risk, feasible), cost.join("\n")].join("\n\n");
}

/**
 * Where the episodes came from, with the full breakdown only if decisions were counted as losses or left out.
 * Unlabelled episodes, approvals used as labels and redacted inputs have warnings of their own.
 */
export function summariseLedger(ledger: LedgerEpisodes): string {
  const { cut, invalidToday, noEvidence, distorted, pruned, otherVersion, noContext, neverValid, awaiting } =
    ledger.summary;
  const unusable = [cut, invalidToday, noEvidence, distorted, pruned, otherVersion, noContext, neverValid, awaiting];
  return unusable.some((decisions) => decisions > 0)
    ? describeEpisodes(ledger)
    : `The episodes came from the ledger: ${describeSelections(ledger)}.`;
}

/** A calibration from the ledger is for a worker that is already running. */
export function nextStep(fromLedger: boolean): string {
  return fromLedger
    ? 'Next, deploy it ("dev" reloads by itself, and "serve" needs a restart): npx wrangler deploy --env=""'
    : "Next, serve the gate: npx margingate dev";
}
