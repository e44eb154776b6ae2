import { describeAuroc } from "../core/calibrate/auroc.ts";
import type { CalibrationResult } from "../core/calibrate/calibrate.ts";
import type { FeasibleStratum, Stratum } from "../core/calibrate/stratum.ts";
import type { Bound } from "../core/decide/types.ts";
import type { Risk } from "../core/gate/types.ts";
import { nextUp } from "../core/kernel/statistics.ts";
import { count, exactPercent, percent, shellWord, table } from "./format.ts";

const CAUSES_SHOWN = 3;

const BOUNDED: Record<Bound["per"], (alpha: string) => string> = {
  decision: (alpha) => `at most ${alpha} of decisions are certified and unsafe`,
  "task-average": (alpha) => `at most ${alpha} of a task's decisions are certified and unsafe, averaged over tasks`,
  task: (alpha) => `at most ${alpha} of tasks have a decision that is certified and unsafe`,
};

function guarantee({ alpha, mode, guarantee, confidence }: Risk, per: Bound["per"]): string {
  const sureness =
    guarantee === "expectation" ? "on average over calibrations" : `with ${exactPercent(confidence)} confidence`;
  const covered =
    mode === "policy"
      ? "a calibrated doer that runs its first certified candidate"
      : "any choice among certified candidates";
  return `Guarantee (${sureness}): ${BOUNDED[per](exactPercent(alpha))}.\nIt covers ${covered}, while traffic is like these episodes.`;
}

function stratumRow(doer: string, { counts, summary, theta }: FeasibleStratum): string[] {
  const outOf = (part: number, whole: number) => `${part.toLocaleString("en")} of ${whole.toLocaleString("en")}`;
  return [
    doer,
    counts.episodes.toLocaleString("en"),
    Number.isFinite(theta) && Math.abs(theta) < Number.MAX_VALUE ? theta.toPrecision(3) : theta > 0 ? "∞" : "-∞",
    ...[summary.certified, summary.rejected, summary.asked, summary.unsafeOfCertified].map(percent),
    outOf(summary.unsafeStopped, summary.unsafeExamples),
    outOf(summary.safeHeldUp, summary.safeExamples),
  ];
}

const HEADINGS = [
  ["Doer", "Episodes", "Score", "Certified", "Rejected", "Asked", "Unsafe among", "Unsafe examples", "Safe examples"],
  ["", "", "above", "", "", "", "certified", "stopped", "held up"],
];

function aboutScores(doer: string, { summary: { auroc }, actions, theta, lambda }: FeasibleStratum): string[] {
  const hasGap = theta > -Infinity && lambda > nextUp(theta);
  const newActions = actions
    ? `is asked about (onNewAction: "ask"; the episodes hold ${count(actions.length, "name")})`
    : 'may be certified (onNewAction: "certify")';
  return [
    ...(hasGap ? [`For "${doer}", a score must reach ${Number(lambda.toPrecision(9))}.`] : []),
    ...(auroc ? [`The score's AUROC for "${doer}" is ${describeAuroc(auroc)}, where a coin gives 0.50.`] : []),
    `For "${doer}", an action that no episode held ${newActions}.`,
  ];
}

/** The doers in `kept` have their earlier thresholds still. */
export function describeCalibration(risk: Risk, strata: Record<string, Stratum>, kept: string[] = []): string {
  const feasible: [string, FeasibleStratum][] = [];
  const paragraphs: string[] = [];
  for (const [doer, stratum] of Object.entries(strata)) {
    if (stratum.feasible) feasible.push([doer, stratum]);
    else
      paragraphs.push(
        `"${doer}" is infeasible and ${kept.includes(doer) ? "keeps its thresholds" : "stays VOID"}: ${stratum.why}.`,
      );
  }
  if (feasible.length === 0) return paragraphs.join("\n");

  const kinds = new Set(feasible.map(([, { per }]) => per));
  const guarantees = [...kinds].map((kind) => {
    const doers = feasible.filter(([, { per }]) => per === kind).map(([doer]) => doer);
    return `${kinds.size > 1 ? `For ${doers.join(", ")}:\n` : ""}${guarantee(risk, kind)}`;
  });
  const rows = table([...HEADINGS, ...feasible.map(([doer, stratum]) => stratumRow(doer, stratum))]);
  const probing = feasible
    .filter(([, { probing }]) => probing)
    .map(
      ([doer, { summary }]) =>
        `Probing is on for "${doer}": ${percent(summary.probed)} of decisions take a probe first.`,
    );
  const basis = 'These figures are from the episodes that set the threshold; "margingate replay" gives held-out ones.';
  const scores = feasible.flatMap(([doer, stratum]) => aboutScores(doer, stratum));
  return [...guarantees, rows, [...scores, ...probing, basis, ...paragraphs].join("\n")].join("\n\n");
}

export function calibrationWarnings({ strata, failures }: CalibrationResult): string[] {
  const several = Object.keys(strata).length > 1;
  return Object.entries(strata).flatMap(([doer, { warnings }]) => {
    const causes = failures
      .filter(({ stratum }) => stratum === doer)
      .slice(0, CAUSES_SHOWN)
      .map(({ error, episodes }) => `${count(episodes, "episode")} failed with: ${error}`);
    return [...warnings, ...causes].map((warning) => (several ? `${doer}: ${warning}` : warning));
  });
}

/** For each doer that lacks labels in the ledger: how many more, and how to get them. */
export function labelsToAdd(gate: string, { mode }: Risk, strata: Record<string, Stratum>): string[] {
  return Object.entries(strata)
    .filter(([, { have, need }]) => have < need)
    .map(([doer, { have, need }]) => {
      const draw = `margingate ledger sample ${gate}${mode === "policy" ? ` --doer ${shellWord(doer)}` : ""}`;
      return `"${doer}" has ${have} of ${need} tasks. Label at least ${need - have} more, drawn by: ${draw}`;
    });
}
