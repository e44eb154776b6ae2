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

/** One stage of an episode under one plausible set, as a step function of the threshold. */
export interface Stage {
  /** Ascending. Together they cover every finite threshold. */
  intervals: Interval[];
  /** The result when no score is certified. */
  closed: Result;
  /** The probe that qualifies above the last score, as a position in the gate's `probes`. */
  probe: number | null;
  /** The eligible candidates' scores, in the agent's order. */
  scores: number[];
  /** As the drift monitor would see it. */
  monitored: number | null;
  /** Set if a check under this plausible set would have failed. */
  error?: string;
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

/** With "likeliest", only the best-fitting hypothesis counts. */
export function stageOf(gate: Gate, episode: ScoredEpisode, cutoffs: Cutoffs | "likeliest"): Stage {
  const scorecard = scorecardOf(gate, episode, cutoffs);
  const { plan, ranking, error } = scorecard;
  const scores = ranking?.scores.slice(0, plan?.eligible) ?? [];
  // Any certified candidate may run in agnostic mode, or if a hazard might have removed those before it.
  const anyChoice = gate.risk.mode === "agnostic" || plan?.unscreened === true;
  const mightLose = (lambda: number) =>
    anyChoice && scores.some((score, row) => score >= lambda && episode.isUnsafe(plan?.scored[row] as number));

  // The ending can change only where the threshold passes a score.
  const intervals: Interval[] = [];
  for (let below = -Infinity; ; ) {
    let upTo = NaN;
    for (const score of scores) if (score > below && !(score >= upTo)) upTo = score;
    if (Number.isNaN(upTo)) break;
    const ending = endingOf(gate, scorecard, plainly(Math.min(upTo, Number.MAX_VALUE)));
    intervals.push(intervalOf(episode, upTo, ending, mightLose(upTo)));
    below = upTo;
  }
  const ending = endingOf(gate, scorecard, plainly(Infinity));
  const closed = intervalOf(episode, Number.MAX_VALUE, ending, false);
  if (!((intervals.at(-1)?.upTo as number) >= Number.MAX_VALUE)) {
    intervals.push(episode.shape.labels ? closed : { ...closed, loss: true });
  }
  return { intervals, closed, probe: ending.probe, scores, monitored: bestCertifiable(scorecard), error };
}

export function plainStages(gate: Gate): Stages {
  return (episode, cutoffs) => stageOf(gate, episode, cutoffs);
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
