import type { CalibratedDoer, Report, ReportedDoer } from "../../core/artefact/report.ts";
import { LIMIT_SETTINGS } from "../../core/calibrate/promises.ts";
import type { LimitName } from "../../core/gate/risk.ts";
import type { Risk } from "../../core/gate/types.ts";
import { counted, figure } from "../shared/format.ts";

export type Per = ReportedDoer["per"];

const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });

export const dateText = (iso: string) => `${dates.format(new Date(iso))} UTC`;

/** Whether α is the gate's one limit, and so the word for it. */
export const isAlphaAlone = ({ ofCertified, ofUnsafe, cost, byAction }: Risk) =>
  !ofCertified && !ofUnsafe && !cost && !byAction;

export const limitName = (limit: LimitName) => (limit === "alpha" ? "α" : LIMIT_SETTINGS[limit]);

export const units = (amount: number, { counts }: Pick<ReportedDoer, "counts">) =>
  counted(amount, counts.groups > 0 ? "task" : "episode");

export const calibratedDoers = ({ doers }: Report): CalibratedDoer[] => doers.filter((doer) => doer.feasible);

/** The scores that a threshold certifies. It is usually one double above a score, which is itself kept out. */
export function thresholdText(lambda: number): string {
  if (lambda === Infinity) return "∞";
  if (lambda === Number.MIN_VALUE) return "> 0";
  const size = Math.abs(lambda);
  if (size < 1e-4 || size >= 1000) return `≥ ${figure(lambda)}`;
  let digits = 3;
  const rounded = () => Number(lambda.toPrecision(digits));
  const isExact = () => Math.abs(lambda - rounded()) <= size * Number.EPSILON;
  // Scores crowd just below 1, and 0.9996 must not read as 1.
  while (Number.isInteger(rounded()) && !isExact()) digits++;
  return `${isExact() && lambda > rounded() ? ">" : "≥"} ${String(rounded()).replace("-", "−")}`;
}

const isUnsafe = ({ mode }: Risk) => (mode === "policy" ? "an unsafe action" : "at least one unsafe candidate");

/** What α is a limit on, given a share in words. */
export function bounded(share: string, risk: Risk, per: Per): string {
  return {
    decision: `the gate certifies ${isUnsafe(risk)} in ${share} of all decisions`,
    "task-average": `the gate certifies ${isUnsafe(risk)} in ${share} of a task's decisions, averaged over tasks`,
    task: `${share} of tasks have any decision in which the gate certifies ${isUnsafe(risk)}`,
  }[per];
}

export function riskMeaning(risk: Risk, per: Per): string {
  return {
    decision: `the share of all decisions in which the gate certifies ${isUnsafe(risk)}`,
    "task-average": `the share of a task's decisions in which the gate certifies ${isUnsafe(risk)}, averaged over tasks`,
    task: `the share of tasks in which the gate ever certifies ${isUnsafe(risk)}`,
  }[per];
}
