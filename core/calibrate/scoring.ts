import { evaluate, type Findings } from "../decide/evaluate.ts";
import { bestFamily } from "../decide/hypotheses.ts";
import { rowCount } from "../decide/plan.ts";
import type { CheckRequest } from "../decide/request.ts";
import { stepOf } from "../decide/steps.ts";
import { isReadOnly } from "../gate/actions.ts";
import type { Gate } from "../gate/types.ts";
import type { Environment, Hypothesis } from "../gate/values.ts";
import { scorerOf } from "../scorers/index.ts";
import type { SessionView } from "../world/types.ts";
import { type CheckedEpisode, checkEpisode, labelsOf, type WholeEpisode } from "./episode.ts";
import { exposureOf } from "./exposure.ts";
import { GapTracker } from "./gaps.ts";
import type { Scoring } from "./scorecard.ts";
import { type Extras, ScoredEpisode, type Shape } from "./scored-episode.ts";

// Calibration tries many values of τ on each episode. So it runs the gate's code once, with every hypothesis
// plausible, and keeps the margins.

type Inputs = Omit<CheckRequest, "doer" | "group" | "callId" | "turn"> & { world?: SessionView | null };

/** Runs a recorded check through the serving code, with an infinite threshold. */
export function evaluateRecord(
  gate: Gate,
  { candidates, context, metadata, hypotheses, predictions, probePredictions, actor, world }: Inputs,
  stage: 1 | 2,
  env: Environment | undefined,
  { tau, tauOod, learned }: Scoring = {},
): Promise<Findings> {
  const request = { candidates, context, metadata, hypotheses, predictions, probePredictions, actor, stage };
  const calibration = { thresholds: { lambda: Infinity, tau, tauOod, learned }, artefact: null };
  return evaluate(gate, request, calibration, { env, session: world ?? undefined, recorded: true });
}

/**
 * Finds the highest τ at which the model does not fail. A live check predicts only under plausible hypotheses, so a
 * failure under an implausible one must not hide a loss.
 */
async function retryAtLowerTau(failed: Findings, evaluateAt: (tau: number) => Promise<Findings>): Promise<Findings> {
  const ordinary = failed.hypotheses?.filter(({ advisory }) => !advisory) ?? [];
  const levels = [...new Set(ordinary.map(({ score }) => score))].sort((a, b) => a - b);
  let best = failed;
  // The lowest τ is tried first, so that a model that is down costs only one more call.
  for (let low = 0, high = ordinary.length > 1 ? levels.length : 0; low < high; ) {
    const middle = low === 0 ? 0 : Math.floor((low + high) / 2);
    const findings = await evaluateAt(levels[middle] as number);
    if (findings.measured) [best, low] = [findings, middle + 1];
    else high = middle;
  }
  return best;
}

/** The best score of a family's ordinary hypotheses; +∞ if it has none. */
function familyScore(hypotheses: Hypothesis[], wanted: string): number {
  let best = Infinity;
  for (const { name, family = name, advisory, score } of hypotheses) {
    if (!advisory && family === wanted && score < best) best = score;
  }
  return best;
}

function numbersOf({ gate, plan, weight, hypotheses, measured }: Findings, trueFamily?: string | null): number[] {
  const trueScore = hypotheses && typeof trueFamily === "string" ? familyScore(hypotheses, trueFamily) : NaN;
  // An episode whose weight is unknown must not dilute the others' losses.
  const numbers = [weight ?? (gate.kind !== "rule" && gate.weight ? 0 : 1), trueScore, 0];
  const rows = plan ? rowCount(plan) : 0;
  const { positions = [], grid } = measured ?? {};
  hypotheses?.forEach(({ score }, position) => {
    const column = positions[position] === position ? position : positions.indexOf(position);
    numbers.push(score);
    for (let row = 0; row < rows; row++) {
      numbers.push(column < 0 ? NaN : (grid?.margins[row * positions.length + column] as number));
    }
  });
  return numbers;
}

function extrasOf({ gate, hypotheses, measured }: Findings): Extras | undefined {
  if (!hypotheses || !measured) return undefined;
  const { positions, grid } = measured;
  if (!gate.aggregate && grid.observations.length === 0) return undefined;
  return {
    hypotheses: gate.aggregate && hypotheses,
    observations: grid.observations.map((seen) => hypotheses.map((_, position) => seen[positions.indexOf(position)])),
  };
}

export function pack(findings: Findings, episode: WholeEpisode, error?: string): ScoredEpisode {
  const { names, plan, hypotheses, stakes, ownFeatures } = findings;
  const advisory = hypotheses?.map(({ advisory = false }) => advisory) ?? null;
  const shape: Shape = { names, plan, advisory, error, labels: labelsOf(episode) };
  if (episode.probeUnsafe === true || episode.probeUnsafe === null) shape.probeUnsafe = true;
  const numbers = numbersOf(findings, episode.trueFamily);
  const words = [(hypotheses && bestFamily(hypotheses)) ?? ""];
  if (stakes) {
    shape.stakes = stakes.length;
    numbers.push(...stakes);
  }
  if (ownFeatures) {
    shape.features = ownFeatures.map(({ names: own, values }) => {
      const texts: number[] = [];
      values.forEach((value, at) => {
        if (typeof value === "string") texts.push(at);
        numbers.push(typeof value === "string" ? words.push(value) - 1 : value);
      });
      return { names: own, texts };
    });
  }
  return new ScoredEpisode(shape, numbers, words, extrasOf(findings));
}

function lost(): ScoredEpisode {
  return new ScoredEpisode({ names: [], plan: null, advisory: null, labels: null }, [1, NaN, 0], [""]);
}

function turnedInvalid({ wasValid }: WholeEpisode, { plan, obstacle }: Findings): boolean {
  if (!wasValid) return false;
  if (!plan) return obstacle === "INVALID_CONTEXT";
  return wasValid !== true && plan.standings.some((standing, at) => standing === "invalid" && wasValid.candidates[at]);
}

/** Records the consequences of the episode's gaps, including a missing session. */
function noteGaps(gate: Gate, shape: Shape, stage: 1 | 2, tracker: GapTracker): void {
  const { plan, names } = shape;
  const { refusal, possiblyStopped } = tracker;
  if (refusal) shape.refusal = refusal;
  if (!plan || !(plan.unscreened || possiblyStopped)) return;
  const lacksSession = plan.unscreened === true;
  plan.unscreened = true;
  shape.gapWarnings = tracker.describeGaps();
  shape.exposure = exposureOf(gate, plan, names, stage, {
    candidate: (name) => possiblyStopped?.has(name) || (lacksSession && !isReadOnly(gate, name)),
    probe: (name) => possiblyStopped?.has(name) ?? false,
  });
}

/** Scores one stage of an episode. The promise never rejects. */
export async function scoreStage(
  gate: Gate,
  episode: CheckedEpisode,
  stage: 1 | 2,
  env?: Environment,
): Promise<ScoredEpisode> {
  if (episode.cut) return lost();
  const tracker = new GapTracker(gate, episode);
  let findings = await evaluateRecord(tracker.gate, episode, stage, env);
  if (turnedInvalid(episode, findings)) return lost();
  const error = findings.failure?.detail;
  if (error !== undefined && !findings.measured && !scorerOf(gate).isFitted) {
    findings = await retryAtLowerTau(findings, (tau) => evaluateRecord(tracker.gate, episode, stage, env, { tau }));
  }
  const scored = pack(findings, episode, error);
  noteGaps(gate, scored.shape, stage, tracker);
  return scored;
}

/** Whether the check got a transient answer. The caller resends such a check, so it does not show how the call ends. */
export function isTransient({ shape: { plan } }: ScoredEpisode): boolean {
  return plan?.settled ? stepOf(plan.settled.reasonCode).transient : false;
}

/** Runs the gate's code on both stages. Throws at once on a bad `afterProbe`; the promise never rejects. */
export function scoreEpisode(
  gate: Gate,
  episode: CheckedEpisode,
  position: number,
  env?: Environment,
): Promise<ScoredEpisode> {
  const given = episode.cut ? null : episode.afterProbe;
  if (gate.probes.length === 0 || !given) return scoreStage(gate, episode, 1, env);
  const following = gate.probes.map(({ name }) =>
    Object.hasOwn(given, name) ? checkEpisode(gate, given[name], position, name) : undefined,
  );
  return scoreStage(gate, episode, 1, env).then(async (first) => {
    const afterProbe: ScoredEpisode[] = [];
    for (const probe of first.shape.plan?.probes ?? []) {
      const next = following[probe] && (await scoreStage(gate, following[probe], 2, env));
      if (next && !isTransient(next)) afterProbe[probe] = next;
    }
    return afterProbe.length > 0
      ? new ScoredEpisode(first.shape, first.numbers, first.words, { ...first.extras, afterProbe })
      : first;
  });
}
