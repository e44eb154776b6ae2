export type { TrustedKey } from "./artefact/deployment.ts";
export { loadCalibration, type TrustedKeys } from "./artefact/load-calibration.ts";
export { type CalibrateOptions, type CalibrationResult, calibrate } from "./calibrate/calibrate.ts";
export { type Episode, EpisodeError, episodeSchema } from "./calibrate/episode.ts";
export type { Estimate, Estimates } from "./calibrate/estimate.ts";
export { episodesNeeded, sampleFloor } from "./calibrate/floor.ts";
export type { Episodes } from "./calibrate/load.ts";
export {
  type CalibratedEstimates,
  type Comparison,
  type ReplayOptions,
  type ReplayResult,
  replay,
} from "./calibrate/replay.ts";
export {
  acceptedUnsafeRate,
  type ConformalThreshold,
  conformalThreshold,
  type ScoredSample,
} from "./calibrate/scored-samples.ts";
export type { ActionShares, CurvePoint, FeasibleStratum, Stratum, Summary } from "./calibrate/stratum.ts";
export type { Halt } from "./controls/halts.ts";
export { type DecideOptions, decide } from "./decide/decide.ts";
export type { CheckRequest } from "./decide/request.ts";
export type { Decision, Objection, ReasonCode, Verdict } from "./decide/steps.ts";
export type { Bound, CheckResponse, Evaluation, Readiness, Status, Thresholds } from "./decide/types.ts";
export { isDrifted } from "./drift/ks.ts";
export { type DriftMonitor, type DriftMonitorOptions, driftMonitor } from "./drift/monitor.ts";
export type { DriftSettings } from "./drift/settings.ts";
export { MargingateError } from "./errors.ts";
export { type Constraint, custom, envelope, lower, predicate, type Situation, stl, upper } from "./gate/constraints.ts";
export { defineGate, defineRuleGate, defineScoreGate } from "./gate/define.ts";
export { always, and, atLeast, atMost, eventually, type Formula, implies, not, or, until } from "./gate/formula.ts";
export { learned, remote, supplied } from "./gate/parts.ts";
export type {
  AnyGate,
  Budget,
  BudgetDefinition,
  Gate,
  MarginGate,
  Risk,
  Rule,
  RuleGate,
  ScoreGate,
} from "./gate/types.ts";
export type { Action, Environment, Features, Hypothesis, Metadata, Signal } from "./gate/values.ts";
export { ksStatistic } from "./kernel/statistics.ts";
export type { FeatureEffect, LearnedModel } from "./learned/model.ts";
export { type Random, seededRandom, standardNormal, uniform, weightedChoice } from "./random.ts";
export { robustness } from "./robustness.ts";
export type { Hazard, SessionView, WorldEngine } from "./world/types.ts";
