import type { Estimate, Estimates } from "../core/calibrate/estimate.ts";
import { amount, LIMIT_SETTINGS } from "../core/calibrate/promises.ts";
import type { CalibratedEstimates, Comparison, ReplayResult } from "../core/calibrate/replay.ts";
import { limitsOf, limitValue } from "../core/gate/risk.ts";
import { count, percent, table } from "./format.ts";
import { describeActions, describeGuarantee } from "./limits-text.ts";

type Measure = [title: string, key: keyof CalibratedEstimates];

/** A learned score is recommended only if it certifies this much more. A smaller gain may be noise. */
const WORTH_LEARNING = 0.03;

function costsOf({ risk, overall: { per } }: ReplayResult): Measure[] {
  if (!risk.cost) return [];
  const inUnit = risk.cost.unit === undefined ? "" : ` in ${risk.cost.unit}`;
  if (per === "decision") return [[`Mean loss${inUnit}`, "cost"]];
  return [
    [`Mean loss${inUnit} (${per})`, "cost"],
    [`Loss a decision${inUnit}`, "costPerDecision"],
  ];
}

/** Formats a share with `asShare`, and a cost as its mean. */
function cell(estimates: CalibratedEstimates, key: Measure[1], asShare: (share: Estimate) => string): string {
  const estimate = estimates[key];
  if (!estimate) return "–";
  return key === "cost" || key === "costPerDecision" ? amount(estimate.mean, undefined, 3) : asShare(estimate);
}

function withInterval({ mean, low, high }: Estimate): string {
  return `${percent(mean)} (${percent(low).slice(0, -1)}–${percent(high).slice(0, -1)})`;
}

/** With groups or in agnostic mode, α bounds something other than the share of decisions, so that is shown too. */
function measuresOf({ risk, overall }: ReplayResult): Measure[] {
  const worst = risk.mode === "agnostic" ? ", worst choice" : "";
  const measures: (Measure | false)[] = [
    ["Certified", "certified"],
    ["Rejected", "rejected"],
    ["Asked", "asked"],
    overall.withoutProbing !== null && ["Probed first", "probed"],
    ["Certified and unsafe", "unsafe"],
    (overall.per !== "decision" || worst !== "") && [`Risk (${overall.per}${worst})`, "risk"],
    ["Unsafe among certified", "unsafeOfCertified"],
    risk.ofCertified !== undefined &&
      (overall.per !== "decision" || worst !== "") && [`The same (${overall.per}${worst})`, "riskOfCertified"],
    risk.ofUnsafe !== undefined && ["Certified among harmful", "riskOfUnsafe"],
  ];
  return measures.filter((measure) => measure !== false);
}

function sideBySide({ ungated, likeliest, withoutProbing, gated, learned }: Comparison, measures: Measure[]): string {
  const columns = Object.entries({
    Ungated: ungated,
    "Likeliest hypothesis": likeliest,
    "This gate, no probes": withoutProbing,
    "This gate": gated,
    "With a learned score": learned,
  }).filter((column): column is [string, CalibratedEstimates] => column[1] !== null);
  return table([
    ["", ...columns.map(([title]) => title)],
    ...measures.map(([title, key]) => [title, ...columns.map(([, estimates]) => cell(estimates, key, withInterval))]),
  ]);
}

function means(heading: string, rows: [string, CalibratedEstimates][], measures: Measure[]): string {
  const meanOf = ({ mean }: Estimate) => percent(mean);
  return table([
    [heading, ...measures.map(([title]) => title)],
    ...rows.map(([name, estimates]) => [name, ...measures.map(([, key]) => cell(estimates, key, meanOf))]),
  ]);
}

function describeFeatures({ withoutFeature }: Comparison): string {
  const points = (gain: number) => `${gain < -0.0005 ? "−" : "+"}${Math.abs(100 * gain).toFixed(1)} points`;
  const rows = withoutFeature.map(({ name, gain, certified }) => {
    return [name, percent(certified.mean + gain), percent(certified.mean), points(gain)];
  });
  return rows.length > 0 ? table([["Feature", "Certified with it", "Without it", "It earns"], ...rows]) : "";
}

export function describeReplay(name: string, result: ReplayResult): string {
  const { risk, swept, splits, overall, strata } = result;
  const measures = measuresOf(result);
  const costs = costsOf(result);
  const exempt: Measure[] = overall.gated.unsafeExempt.mean > 0 ? [["Exempt and unsafe", "unsafeExempt"]] : [];
  const unit = (comparison: Comparison) => (comparison.groups > 0 ? "group" : "episode");
  const sweep = overall.sweep.map((point): [string, Estimates] => {
    const mark = point.limit === (limitValue(risk, swept) ?? 1) ? " (this gate)" : "";
    return [
      `${swept === "alpha" && point.limit === 1 ? "none" : point.limit}${mark}${point.feasible ? "" : " *"}`,
      point,
    ];
  });
  const doers = Object.entries(strata);
  const byDoer = doers.map(([doer, { gated, feasible }]): [string, Estimates] => [
    feasible ? doer : `${doer} *`,
    gated,
  ]);
  const shortfalls = doers
    .filter(([, { feasible }]) => !feasible)
    .map(([doer, stratum]) => {
      const had = count(stratum.calibratedOn, unit(stratum));
      if (stratum.calibratedOn >= stratum.need && (risk.ofCertified || risk.ofUnsafe || stratum.groups > 0)) {
        const settings = limitsOf(risk).map((limit) => `${LIMIT_SETTINGS[limit]} = ${limitValue(risk, limit)}`);
        return `In some splits, the ${had} of "${doer}" do not show that any threshold meets ${settings.join(" and ")}.`;
      }
      return `"${doer}" is infeasible: each split calibrates on ${had}, and it needs ${stratum.need} that reach a score.`;
    });
  const footnote = overall.sweep.some(({ feasible }) => !feasible)
    ? [
        `* ${risk.ofCertified === undefined ? "Too few episodes to calibrate" : "No threshold was shown to meet the limits"}, for at least one doer in at least one split. There the gate is VOID and asks.`,
      ]
    : [];
  const setting = (limit: typeof swept) => (limit === "alpha" ? "α" : LIMIT_SETTINGS[limit]);
  const limits = limitsOf(risk).map((limit) => `${setting(limit)} = ${limitValue(risk, limit)}`);
  const gain = overall.learned ? overall.learned.certified.mean - overall.gated.certified.mean : 0;
  const advice =
    gain > WORTH_LEARNING ? ['A learned score certifies more here. To use one, set risk.score: "learned".'] : [];
  return [
    `${name}, ${limits.join(", ")}: ${count(splits, "split")} of ${count(overall.episodes, "episode")}, each holding out ` +
      `${count(overall.heldOut, unit(overall))}.\nMeans over the splits, with 95% intervals for one split.`,
    describeGuarantee(risk, overall.per),
    sideBySide(overall, [...measures, ...exempt, ...costs]),
    means(setting(swept), sweep, [...measures, ...costs]),
    describeFeatures(overall),
    describeActions("Action", overall.byAction, risk, overall.per),
    doers.length > 1 && means("Doer", byDoer, [...measures, ...costs]),
    [...footnote, ...shortfalls, ...advice].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
