import { describeAuroc } from "../core/calibrate/auroc.ts";
import type { CalibrationResult } from "../core/calibrate/calibrate.ts";
import { amount, LIMIT_SETTINGS } from "../core/calibrate/promises.ts";
import type { FeasibleStratum, Stratum } from "../core/calibrate/stratum.ts";
import type { Risk } from "../core/gate/types.ts";
import { importances } from "../core/learned/model.ts";
import { shellWord } from "../core/shell.ts";
import { count, percent, table } from "./format.ts";
import { describeActions, describeGuarantee } from "./limits-text.ts";

const CAUSES_SHOWN = 3;
const FEATURES_SHOWN = 5;

/** A threshold may lie just below a score that it passes, so three digits would hide which scores pass. */
function describeThreshold(lambda: number): string {
  if (Math.abs(lambda) >= Number.MAX_VALUE) return lambda > 0 ? "∞" : "-∞";
  return String(Number(lambda.toPrecision(9)));
}

function stratumRow(doer: string, { counts, summary, lambda }: FeasibleStratum): string[] {
  const outOf = (part: number, whole: number) => `${part.toLocaleString("en")} of ${whole.toLocaleString("en")}`;
  return [
    doer,
    counts.episodes.toLocaleString("en"),
    describeThreshold(lambda),
    ...[summary.certified, summary.rejected, summary.asked, summary.unsafeOfCertified].map(percent),
    outOf(summary.unsafeStopped, summary.unsafeExamples),
    outOf(summary.safeHeldUp, summary.safeExamples),
  ];
}

const HEADINGS = [
  [
    "Doer",
    "Episodes",
    "Threshold",
    "Certified",
    "Rejected",
    "Asked",
    "Unsafe among",
    "Unsafe examples",
    "Safe examples",
  ],
  ["", "", "", "", "", "", "certified", "stopped", "held up"],
];

function aboutScores(doer: string, { summary: { auroc }, actions }: FeasibleStratum): string[] {
  const newActions = actions
    ? `gets ASK (onNewAction: "ask"; the safe episodes contain ${count(actions.length, "action name")})`
    : 'may be certified (onNewAction: "certify")';
  return [
    ...(auroc ? [`The score's AUROC for "${doer}" is ${describeAuroc(auroc)}, where random guessing gives 0.50.`] : []),
    `For "${doer}", an action that appears in no safe episode ${newActions}.`,
  ];
}

function aboutLimits(doer: string, risk: Risk, { summary, per, byAction = [], learned }: FeasibleStratum): string[] {
  const { cost, costPerDecision = 0, riskOfCertified = 0, riskOfUnsafe = 0 } = summary;
  const byTask = per === "decision" ? "" : ` by task, and ${amount(costPerDecision, risk.cost?.unit, 3)} by decision`;
  const strongest = (learned ? importances(learned) : [])
    .slice(0, FEATURES_SHOWN)
    .map(
      ({ name, weight, category }) =>
        `${name} (${category ? "±" : weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)})`,
    );
  return [
    ...(summary.binding
      ? [`For "${doer}", ${LIMIT_SETTINGS[summary.binding]} is the limit that sets the threshold.`]
      : []),
    ...(cost === undefined ? [] : [`For "${doer}", the mean loss is ${amount(cost, risk.cost?.unit, 3)}${byTask}.`]),
    ...(risk.ofCertified && per !== "decision"
      ? [
          `For "${doer}", counted by task, ${percent(riskOfCertified)} of the certified are unsafe. This is the share that ofCertified limits.`,
        ]
      : []),
    ...(risk.ofUnsafe
      ? [
          `For "${doer}", ${percent(riskOfUnsafe)} of the harmful calls are certified. This is the share that ofUnsafe limits.`,
        ]
      : []),
    ...byAction
      .filter(({ lambda }) => Number.isFinite(lambda))
      .map(({ name, lambda }) => `For "${doer}", "${name}" must also reach ${describeThreshold(lambda)}.`),
    ...(strongest.length > 0
      ? [`For "${doer}", the features with the most weight are (+ means safer): ${strongest.join(", ")}.`]
      : []),
  ];
}

export function feasibleStrata(strata: Record<string, Stratum>): [string, FeasibleStratum][] {
  return Object.entries(strata).filter((entry): entry is [string, FeasibleStratum] => entry[1].feasible);
}

/** One line for each doer that could not be calibrated. The doers in `kept` keep their earlier thresholds. */
export function describeInfeasible(strata: Record<string, Stratum>, kept: string[]): string[] {
  return Object.entries(strata).flatMap(([doer, stratum]) =>
    stratum.feasible
      ? []
      : `"${doer}" is infeasible and ${kept.includes(doer) ? "keeps its thresholds" : "stays VOID"}: ${stratum.why}.`,
  );
}

/** Doers get separate paragraphs if some count risk by decision and others by task. */
export function describeGuarantees(risk: Risk, feasible: [string, FeasibleStratum][]): string[] {
  const kinds = new Set(feasible.map(([, { per }]) => per));
  return [...kinds].map((kind) => {
    const doers = feasible.filter(([, { per }]) => per === kind).map(([doer]) => doer);
    return `${kinds.size > 1 ? `For ${doers.join(", ")}:\n` : ""}${describeGuarantee(risk, kind)}`;
  });
}

/** The full account that `calibrate --verbose` prints. */
export function describeCalibration(risk: Risk, strata: Record<string, Stratum>, kept: string[] = []): string {
  const feasible = feasibleStrata(strata);
  const infeasible = describeInfeasible(strata, kept);
  if (feasible.length === 0) return infeasible.join("\n");

  const guarantees = describeGuarantees(risk, feasible);
  const rows = table([...HEADINGS, ...feasible.map(([doer, stratum]) => stratumRow(doer, stratum))]);
  const probing = feasible
    .filter(([, { probing }]) => probing)
    .map(
      ([doer, { summary }]) =>
        `Probing is on for "${doer}": ${percent(summary.probed)} of decisions take a probe first.`,
    );
  const basis =
    'These figures come from the episodes that set the threshold. For held-out figures, run "margingate replay".';
  const scores = feasible.flatMap(([doer, stratum]) => [
    ...aboutScores(doer, stratum),
    ...aboutLimits(doer, risk, stratum),
  ]);
  const actions = feasible.map(([doer, { summary, per }]) =>
    describeActions(feasible.length > 1 ? `Action by ${doer}` : "Action", summary.byAction ?? [], risk, per),
  );
  const exempt = actions.some(Boolean)
    ? ['"Certified" includes any read-only or contracted passes, and "Unsafe among certified" leaves them out.']
    : [];
  return [...guarantees, rows, ...actions, [...scores, ...probing, ...exempt, basis, ...infeasible].join("\n")]
    .filter(Boolean)
    .join("\n\n");
}

export function calibrationWarnings({ strata, failures, warnings: aboutNames = [] }: CalibrationResult): string[] {
  const several = Object.keys(strata).length > 1;
  const byDoer = Object.entries(strata).flatMap(([doer, { warnings }]) => {
    const causes = failures
      .filter(({ stratum }) => stratum === doer)
      .slice(0, CAUSES_SHOWN)
      .map(({ error, episodes }) => `${count(episodes, "episode")} failed with: ${error}`);
    return [...warnings, ...causes].map((warning) => (several ? `${doer}: ${warning}` : warning));
  });
  return [...aboutNames, ...byDoer];
}

/** For each doer with too few labels in the ledger, says how many more it needs and how to get them. */
export function labelsToAdd(gate: string, { mode }: Risk, strata: Record<string, Stratum>): string[] {
  return Object.entries(strata)
    .filter(([, { have, need }]) => have < need)
    .map(([doer, { have, need }]) => {
      const draw = `margingate ledger sample ${gate}${mode === "policy" ? ` --doer ${shellWord(doer)}` : ""}`;
      return `"${doer}" has ${have} of ${need} tasks. Label at least ${need - have} more. To draw them, run: ${draw}`;
    });
}
