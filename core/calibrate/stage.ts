import { type Criteria, type Ending, endingOf, type Scorecard } from "../decide/ending.ts";
import { bestCertifiable } from "../decide/evaluate.ts";
import { shapeOf } from "../decide/grid.ts";
import { type Cutoffs, plausibleSet } from "../decide/hypotheses.ts";
import { rankingOf } from "../decide/ranking.ts";
import { messageOf } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import { INVALID_GRID, rankGrid } from "../kernel/scoring.ts";
import type { Result } from "./result.ts";
import type { ScoredEpisode } from "./scored-episode.ts";

/** The result at every threshold above the interval before, up to and including `upTo`. */
export interface Interval extends Result {
  upTo: number;
  /** The name of the action that reaches the threshold, if one does. */
  action: string | undefined;
}

/** Gives an episode's stage under some cut-offs. */
export type Stages = (episode: ScoredEpisode, cutoffs: Cutoffs) => Stage;

/** What the serving path would find under `cutoffs`, from the margins that were kept. */
function scorecardOf(
  gate: Gate,
  episode: ScoredEpisode,
  cutoffs: Cutoffs | "likeliest",
): Scorecard & { error?: string } {
  const { names, plan, advisory, error = "a margin is not a number" } = episode.shape;
  const failed = (error: string) => ({ names, plan, ranking: null, obstacle: "COMPONENT_FAILED" as const, error });
  if (plan?.settled) return { names, plan, ranking: null, obstacle: null };
  if (!plan || !advisory) return failed(error);
  const likeliest = cutoffs === "likeliest";
  const set = plausibleSet(episode.proposed(), likeliest ? { tau: episode.bestScore as number } : cutoffs);
  if (typeof set === "string") return { names, plan, ranking: null, obstacle: set };
  const positions = likeliest ? set.positions.slice(0, 1) : set.positions;
  const shape = shapeOf(plan, positions.length, likeliest ? 1 : set.ordinary);
  const { margins, scores, ceilings, first } = rankGrid(episode.margins(positions), shape, Infinity);
  if (first === INVALID_GRID) return failed(error);
  const grid = { margins, scores, ceilings, first, observations: episode.observations(positions) };
  try {
    const ranking = rankingOf(gate, plan, shape, grid, episode.hypotheses(positions), Infinity);
    return { names, plan, ranking, obstacle: null };
  } catch (thrown) {
    return failed(`aggregate: ${messageOf(thrown)}`);
  }
}

/** A gate that has not drifted, leaving probes and the steps after the threshold to whoever joins the stages. */
function plainly(lambda: number): Criteria {
  return { lambda, probing: false, askInstead: false, actions: undefined };
}

function intervalOf(episode: ScoredEpisode, upTo: number, ending: Ending, mightLose: boolean): Interval {
  const { reasonCode, candidate } = ending;
  const { names, labels } = episode.shape;
  const verdict = ending.verdict as Result["verdict"];
  const certified = reasonCode === "CERTIFIED";
  const unsafe = certified && episode.isUnsafe(candidate);
  const unsafeExempt = verdict === "CERTIFY" && !certified && labels?.[candidate] === true;
  const action = certified ? names[candidate] : undefined;
  return { upTo, action, verdict, probed: false, unsafe, unsafeExempt, loss: unsafe || mightLose };
}

/** One stage of an episode under one plausible set, as a step function of the threshold. */
export class Stage {
  /** The result when no score is certified. */
  readonly closed: Interval;
  /** The probe that qualifies above the last score, as a position in the gate's `probes`. */
  readonly probe: number | null;
  /** The eligible candidates' scores, in the agent's order. */
  readonly scores: number[];
  /** As the drift monitor would see it. */
  readonly monitored: number | null;
  /** Set if a check under this plausible set would have failed. */
  readonly error: string | undefined;
  /** Until they are first asked for, what they come from. A closure here would put all that in V8's old space. */
  private steps: Interval[] | { gate: Gate; episode: ScoredEpisode; scorecard: Scorecard };

  /** With "likeliest", only the best-fitting hypothesis counts. */
  constructor(gate: Gate, episode: ScoredEpisode, cutoffs: Cutoffs | "likeliest") {
    const scorecard = scorecardOf(gate, episode, cutoffs);
    const ending = endingOf(gate, scorecard, plainly(Infinity));
    this.closed = intervalOf(episode, Number.MAX_VALUE, ending, false);
    this.probe = ending.probe;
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
  // Any certified candidate may run in agnostic mode, or if a hazard might have removed those before it.
  const anyChoice = gate.risk.mode === "agnostic" || unscreened;
  const worst = anyChoice ? Math.max(...scores.filter((_, row) => episode.isUnsafe(scored[row] as number))) : -Infinity;
  const intervals: Interval[] = [];
  let top = -Infinity;
  // The ending can change only where the threshold passes the score of the candidate that it is about.
  for (let next = nextAbove(scores, top); !Number.isNaN(next); next = nextAbove(scores, top)) {
    const ending = endingOf(gate, scorecard, plainly(Math.min(next, Number.MAX_VALUE)));
    top = scores[scored.indexOf(ending.candidate)] as number;
    if (next <= worst && worst < top) intervals.push(intervalOf(episode, worst, ending, true));
    intervals.push(intervalOf(episode, top, ending, top <= worst));
  }
  if (top < Number.MAX_VALUE) intervals.push(episode.shape.labels ? closed : { ...closed, loss: true });
  return intervals;
}

export function plainStages(gate: Gate): Stages {
  return (episode, cutoffs) => new Stage(gate, episode, cutoffs);
}

/** For many passes over the same episodes: values of τ that admit the same hypotheses give the same stage. */
export function cachedStages(stages: Stages): Stages {
  const known = new Map<number, Stage[]>();
  return (episode, cutoffs) => {
    let bySize = known.get(episode.address);
    if (!bySize) {
      bySize = [];
      known.set(episode.address, bySize);
    }
    const size = episode.plausibleCount(cutoffs);
    bySize[size] ??= stages(episode, cutoffs);
    return bySize[size];
  };
}
