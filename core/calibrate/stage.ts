import { type Criteria, type Ending, endingOf, type Scorecard } from "../decide/ending.ts";
import { bestCertifiable } from "../decide/evaluate.ts";
import type { Gate } from "../gate/types.ts";
import type { Result } from "./result.ts";
import { type Scoring, scorecardOf } from "./scorecard.ts";
import type { ScoredEpisode } from "./scored-episode.ts";

/** The result at every threshold above the previous interval, up to and including `upTo`. */
export interface Interval extends Result {
  upTo: number;
  /** The score of the candidate that reaches the threshold, if one does. */
  score: number | undefined;
}

/** Gives an episode's stage under some cut-offs and weights. */
export type Stages = (episode: ScoredEpisode, scoring: Scoring) => Stage;

/** The criteria for the threshold alone. `stepFunction` and `resultAt` add probes and per-action checks afterwards. */
function thresholdCriteria(lambda: number): Criteria {
  return { lambda, probing: false, askInstead: false, actions: undefined, byAction: undefined };
}

/** `lost` is the stake that the guarantee counts as lost; −1 if there is no loss. */
function intervalOf(episode: ScoredEpisode, ending: Ending, upTo: number, lost: number, score?: number): Interval {
  const { reasonCode, candidate } = ending;
  const { names, labels } = episode.shape;
  const verdict = ending.verdict as Result["verdict"];
  const byScore = reasonCode === "CERTIFIED";
  return {
    upTo,
    score,
    action: verdict === "CERTIFY" ? names[candidate] : undefined,
    verdict,
    byScore,
    probed: false,
    unsafe: byScore && episode.isUnsafe(candidate),
    unsafeExempt: verdict === "CERTIFY" && !byScore && labels?.[candidate] === true,
    loss: lost >= 0,
    cost: Math.max(lost, 0),
  };
}

/** One stage of an episode under one plausible set, as a step function of the threshold. */
export class Stage {
  /** The result when no score is certified. */
  readonly closed: Interval;
  /** The probe that qualifies above the last score, as a position in the gate's `probes`. */
  readonly probe: number | null;
  /** The probes that might qualify if a hazard or rule that the episode lacks the data for had fired. */
  readonly possibleProbes: number[] | undefined;
  /** The eligible candidates' scores, in the agent's order. */
  readonly scores: number[];
  /** The score that the drift monitor would see. */
  readonly monitored: number | null;
  /** Set if a check under this plausible set would have failed. */
  readonly error: string | undefined;
  /** The intervals, or their inputs until first use. A closure would keep those inputs alive into V8's old space. */
  private steps: Interval[] | { gate: Gate; episode: ScoredEpisode; scorecard: Scorecard };

  /** With "likeliest", only the best-fitting hypothesis counts. */
  constructor(gate: Gate, episode: ScoredEpisode, scoring: Scoring | "likeliest") {
    const scorecard = scorecardOf(gate, episode, scoring);
    const ending = endingOf(gate, scorecard, thresholdCriteria(Infinity));
    this.closed = intervalOf(episode, ending, Number.MAX_VALUE, -1);
    this.probe = ending.probe;
    this.possibleProbes = scorecard.possibleProbes;
    this.scores = scorecard.ranking?.scores.slice(0, scorecard.plan?.eligible) ?? [];
    this.monitored = bestCertifiable(scorecard);
    this.error = scorecard.error;
    this.steps = { gate, episode, scorecard };
  }

  /** Ascending. Together they cover every finite threshold. */
  get intervals(): Interval[] {
    const { steps } = this;
    this.steps = Array.isArray(steps) ? steps : intervalsOf(steps.gate, steps.episode, steps.scorecard, this);
    return this.steps;
  }
}

/** The least score above `below`; NaN if there is none. */
function nextAbove(scores: number[], below: number): number {
  let next = NaN;
  for (const score of scores) if (score > below && !(score >= next)) next = score;
  return next;
}

function intervalsOf(gate: Gate, episode: ScoredEpisode, scorecard: Scorecard, { scores, closed }: Stage): Interval[] {
  const { scored = [], unscreened } = scorecard.plan ?? {};
  const most = gate.risk.cost?.max ?? 0;
  const lostBy = (row: number) => {
    const stake = scorecard.stakes?.[row] ?? 0;
    return episode.isUnsafe(scored[row] as number) && stake <= most ? stake : -1;
  };
  // Any certified candidate may run in agnostic mode, or if a hazard might have removed those before it.
  const anyChoice = gate.risk.mode === "agnostic" || unscreened;
  const worstFrom = (lambda: number) =>
    scores.reduce((worst, score, row) => (score >= lambda ? Math.max(worst, lostBy(row)) : worst), -1);
  const intervals: Interval[] = [];
  let upTo = -Infinity;
  // The result changes only where the threshold passes the score of the candidate that is currently certified.
  for (let next = nextAbove(scores, upTo); !Number.isNaN(next); next = nextAbove(scores, upTo)) {
    const ending = endingOf(gate, scorecard, thresholdCriteria(Math.min(next, Number.MAX_VALUE)));
    const row = scored.indexOf(ending.candidate);
    upTo = anyChoice ? next : (scores[row] as number);
    intervals.push(intervalOf(episode, ending, upTo, anyChoice ? worstFrom(upTo) : lostBy(row), scores[row]));
  }
  if (upTo < Number.MAX_VALUE) intervals.push(episode.shape.labels ? closed : { ...closed, loss: true, cost: most });
  return episode.exposesUnsafe() ? withLoss(intervals, Number.MAX_VALUE, most) : intervals;
}

/** Counts a loss of at least `cost` at every threshold up to `upTo`, whatever the episode itself does there. */
export function withLoss(intervals: Interval[], upTo: number, cost: number): Interval[] {
  return intervals.flatMap((interval, at) => {
    if ((intervals[at - 1]?.upTo ?? -Infinity) >= upTo) return interval;
    const lost = { ...interval, loss: true, cost: Math.max(interval.cost, cost) };
    return interval.upTo <= upTo ? lost : [{ ...lost, upTo }, interval];
  });
}

export function plainStages(gate: Gate): Stages {
  return (episode, scoring) => new Stage(gate, episode, scoring);
}

/** Caches stages for repeated passes. Values of τ that admit the same hypotheses share one stage. */
export function cachedStages(stages: Stages): Stages {
  const byModel = new WeakMap<object, Map<number, Stage[]>>();
  return (episode, scoring) => {
    const model = scoring.learned ?? stages;
    const known = byModel.get(model) ?? new Map<number, Stage[]>();
    if (known.size === 0) byModel.set(model, known);
    let bySize = known.get(episode.address);
    if (!bySize) {
      bySize = [];
      known.set(episode.address, bySize);
    }
    const size = episode.plausibleCount(scoring);
    bySize[size] ??= stages(episode, scoring);
    return bySize[size];
  };
}
