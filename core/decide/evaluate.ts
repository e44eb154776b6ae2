import type { BudgetCost } from "../controls/costs.ts";
import { isThenable } from "../gate/expect.ts";
import type { AnyGate } from "../gate/types.ts";
import type { Action, Hypothesis } from "../gate/values.ts";
import { type FeatureRow, readFeatures } from "../learned/features.ts";
import { scorerOf } from "../scorers/index.ts";
import { calibratedLambda, type Scorecard } from "./ending.ts";
import { type Failure, failureOf, InvalidContext } from "./failure.ts";
import { gather } from "./gather.ts";
import { type Grid, narrowGrid, shapeOf } from "./grid.ts";
import { bestFamily, type PlausibleSet, plausibleSet, readHypotheses } from "./hypotheses.ts";
import { PART_NAMES, partOf } from "./parts.ts";
import { type Plan, planScoring, rowActions } from "./plan.ts";
import { rankingOf } from "./ranking.ts";
import { VersionMismatch } from "./remote.ts";
import { actionsOf, type CheckRequest } from "./request.ts";
import { Run, type RunOptions } from "./run.ts";
import { type Candidate, copyOfCandidate } from "./screen.ts";
import type { Calibration } from "./types.ts";

/** The margins under the plausible hypotheses, which are those at `positions`. */
interface Measured {
  positions: number[];
  plausible: Hypothesis[];
  grid: Grid;
}

/** Everything that the gate's own code produced for a check. */
export interface Findings extends Scorecard {
  gate: AnyGate;
  request: CheckRequest;
  /** The candidates as they were sent. */
  actions: Action[];
  calibration: Calibration;
  /** As it was sent, or as the snapshot gave it. */
  context: unknown;
  /** Empty if there is no `plan`, since no candidate is then known to have passed the rules. */
  candidates: Candidate[];
  /** For a gate with a `world`: the candidates after the rules and before the world was applied. */
  beforeWorld: Candidate[] | null;
  /** By candidate: the move that goes in flight if it passes; undefined where it makes none. */
  moves: unknown[];
  /** By candidate: its cost to each budget if it passes. */
  budgetCosts: BudgetCost[][];
  failure: Failure | null;
  /** Null if it was not needed, or failed. */
  weight: number | null;
  /** The calibrated threshold for this check. */
  lambda: number;
  /** Null if the check ended before hypotheses were proposed. */
  hypotheses: Hypothesis[] | null;
  measured: Measured | null;
  /** By row: the result of the gate's `features`. The next field has all the inputs of a learned score. */
  ownFeatures: FeatureRow[] | null;
  features: FeatureRow[] | null;
}

export interface EvaluateOptions extends RunOptions {
  /**
   * The request is a recorded check. Its context replaces the snapshot, and it may lack its session and versions. A
   * candidate that a rule stopped is not scored, since no approver will see the score.
   */
  recorded?: boolean;
  /** Stop before scoring. */
  unscored?: boolean;
  /** Says why a snapshot cannot be recorded, if it cannot. */
  whyUnrecordable?: (context: unknown) => string | undefined;
  /** Called the first time that the check waits for a part. */
  onWait?: () => void;
}

export function noFindings(gate: AnyGate, request: CheckRequest, calibration: Calibration): Findings {
  return {
    gate,
    request,
    actions: actionsOf(request),
    names: request.candidates.map(({ name }) => name),
    calibration,
    context: gate.snapshot ? undefined : request.context,
    candidates: [],
    beforeWorld: null,
    plan: null,
    moves: [],
    budgetCosts: [],
    failure: null,
    obstacle: null,
    weight: null,
    lambda: Infinity,
    hypotheses: null,
    measured: null,
    ownFeatures: null,
    features: null,
    stakes: null,
    ranking: null,
  };
}

function stale({ artefact }: Calibration, why: string): Calibration {
  return { thresholds: null, artefact, voided: { readiness: "STALE", why } };
}

function checkVersions(gate: AnyGate, { versions }: CheckRequest, calibration: Calibration): Calibration {
  for (const name of PART_NAMES) {
    const part = partOf(gate, name);
    if (part?.kind !== "supplied" || versions?.[name] === part.version) continue;
    return stale(calibration, `versions.${name} must be "${part.version}"`);
  }
  return calibration;
}

/** Narrows the margins in `whole` to the hypotheses of the plausible set. */
function narrowed(plan: Plan, whole: Measured, { positions, ordinary }: PlausibleSet): Measured {
  if (positions.length === whole.positions.length) return whole;
  const kept = positions.map((position) => whole.positions.indexOf(position));
  const plausible = kept.map((column) => whole.plausible[column] as Hypothesis);
  return { positions, plausible, grid: narrowGrid(whole.grid, kept, shapeOf(plan, kept.length, ordinary)) };
}

/**
 * Runs the gate's code on a well-formed request. Serving, calibration and replay all use it. It never rejects: any
 * error is returned as the findings' `failure`.
 */
export async function evaluate(
  gate: AnyGate,
  request: CheckRequest,
  calibration: Calibration,
  options: EvaluateOptions = {},
): Promise<Findings> {
  const { recorded, session } = options;
  const run = new Run(gate, request, options);
  run.deadline.onWait = options.onWait;
  const findings = noFindings(gate, request, recorded ? calibration : checkVersions(gate, request, calibration));
  const { thresholds } = findings.calibration;
  try {
    if (recorded) findings.context = request.context;
    else if (gate.snapshot) {
      const snapshot = run.snapshot();
      findings.context = isThenable(snapshot) ? await run.deadline.wait(snapshot) : snapshot;
      const problem = options.whyUnrecordable?.(findings.context);
      if (problem !== undefined) {
        findings.context = undefined;
        throw new InvalidContext(problem);
      }
    }
    run.acceptContext(findings.context);
    const candidates = run.applyRules(findings.actions);
    // Calibration ignores budgets. Counting passes that a budget might block can only overstate the risk.
    if (!recorded && gate.budgets.length > 0) findings.budgetCosts = run.budgetCosts(candidates);
    const unscreened = recorded && gate.world && !session;
    if (gate.world) findings.beforeWorld = candidates.map(copyOfCandidate);
    if (!unscreened) run.applyWorld(candidates, session);
    const plan = planScoring(gate, request, candidates, run.parsedContext);
    if (unscreened) plan.unscreened = true;
    findings.candidates = candidates;
    findings.plan = plan;
    if (options.unscored || !run.isScored()) return findings;

    const needsScores = (recorded ? plan.eligible : plan.scored.length) > 0;
    // A recorded episode needs its weight even if nothing is scored.
    if (thresholds && (needsScores || recorded)) {
      findings.weight = run.weight();
      findings.lambda = calibratedLambda(run.gate, thresholds, findings.weight);
    }
    if (!needsScores) return findings;
    findings.stakes = run.stakes(candidates, plan.scored);

    const proposal = run.propose();
    const hypotheses = readHypotheses(isThenable(proposal) ? await run.deadline.wait(proposal) : proposal);
    findings.hypotheses = hypotheses;
    const set = plausibleSet(hypotheses, thresholds ?? {});
    if (typeof set === "string") {
      findings.obstacle = set;
      return findings;
    }
    const scorer = scorerOf(run.gate);
    const { positions, ordinary } = scorer.isFitted ? (plausibleSet(hypotheses, {}) as PlausibleSet) : set;
    const columns = positions.map((position) => hypotheses[position] as Hypothesis);
    const actions = rowActions(gate, plan, candidates);
    const shape = shapeOf(plan, columns.length, ordinary);
    const question = { plan, actions, hypotheses: columns, positions, proposed: hypotheses.length, shape };
    run.part = gate.model ? "model" : "validator";
    const pending = scorer.ask(run, question);
    const answer = isThenable(pending) ? await run.deadline.wait(pending) : pending;
    const whole = { positions, plausible: columns, grid: scorer.measure(run, question, answer, findings.lambda) };

    run.part = scorer.isFitted ? "features" : "aggregate";
    const ownFeatures = scorer.features?.(run.gate);
    if (ownFeatures) {
      const given = gather(plan.scored.length, (row) =>
        ownFeatures(actions[row] as Action, run.context, { ...run.request.metadata }),
      );
      findings.ownFeatures = (isThenable(given) ? await run.deadline.wait(given) : given).map(readFeatures);
    }
    findings.measured = narrowed(plan, whole, set);
    const { plausible, grid } = findings.measured;
    const measurements = {
      plan,
      plausible,
      grid,
      shape: grid === whole.grid ? shape : shapeOf(plan, plausible.length, set.ordinary),
      ownFeatures: findings.ownFeatures,
      predictions: () => ({
        hypotheses: columns,
        ordinary,
        family: bestFamily(columns) as string,
        margins: whole.grid.margins,
      }),
    };
    const { scores, features = null } = scorer.score(run.gate, measurements, thresholds?.learned);
    findings.features = features;
    findings.ranking = rankingOf(run.gate, measurements, scores, grid === whole.grid ? findings.lambda : NaN);
  } catch (error) {
    findings.failure = failureOf(run.part, error);
    findings.obstacle = findings.failure.objection.reasonCode;
    if (error instanceof VersionMismatch) findings.calibration = stale(calibration, findings.failure.detail);
  } finally {
    findings.moves = run.moves;
    run.deadline.end();
  }
  return findings;
}

/** Whether the check's scores were compared with the threshold, or would have been if the gate were calibrated. */
export function reachedThreshold({ plan, ranking }: Scorecard): boolean {
  return ranking !== null && plan?.settled === null;
}

/** The best score among the eligible candidates. It is −∞ if no hypothesis fits, and null if nothing was scored. */
export function bestCertifiable({ plan, ranking, obstacle }: Scorecard): number | null {
  if (!plan?.eligible) return null;
  if (ranking)
    return ranking.scores.reduce((best, score, row) => (row < plan.eligible && score > best ? score : best), -Infinity);
  return obstacle === "OUT_OF_DISTRIBUTION" || obstacle === "NO_PLAUSIBLE_HYPOTHESIS" ? -Infinity : null;
}

/** The value for the drift monitor; null if this check does not count. */
export function monitoredValue(findings: Findings): number | null {
  return findings.calibration.thresholds && findings.request.stage !== 2 ? bestCertifiable(findings) : null;
}
