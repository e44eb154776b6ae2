import type { Direction } from "../api/replies/drift.ts";
import { MargingateError } from "../errors.ts";
import { ALARM_LEVEL, MAX_EVIDENCE, meanOf, ODDS_FACTORS, REFERENCE_ERROR, stake } from "./betting.ts";
import { clopperPearsonUpper } from "./binomial.ts";
import { shiftedShare } from "./normal.ts";
import { checkScores, type DriftReference, isScore, notAScore } from "./reference.ts";
import { type DriftSettings, STRICTEST } from "./settings.ts";

export { ALARM_LEVEL };

// The reference is cut at these shares from each end. A cut's healthy share p₀ starts as a Clopper–Pearson upper bound
// p, since the reference is only a sample, and is widened to Φ(Φ⁻¹(p) + tolerance). If a share x of a block falls
// beyond the cut, the bet on odds o is multiplied by (1 − x + o·x) / (1 − p₀ + o·p₀). The alarm uses the mean of all
// the bets.
const TAIL_SHARES = [0.02, 0.1, 0.25, 0.5];
const LARGE_TIE = 0.5;
const CUTS = 2 * TAIL_SHARES.length;
const TIE_CUTS = 2;
/**
 * The monitor remembers this many recent tasks, and as many older ones with the highest excess relative to their age.
 */
const RECENT_TASKS = 32;
/**
 * After this many scores, a task's unusual scores are skipped. Otherwise a polling task would hide other tasks' drift.
 */
const LONG_TASK = 500;

/** A reference score, and what each bet on it is multiplied by when a live score falls beyond it or within it. */
export interface Cut {
  tail: "low" | "high";
  score: number;
  key: number;
  beyond: number[];
  within: number[];
}

/** Plain JSON with no infinities, as is `ScoreEvidence`. */
export interface ScoreTest {
  cuts: Cut[];
  /** How many scores make one observation. Absent in an older test, where it is 1. */
  block?: number;
}

interface SeenTask {
  hash: number;
  scores: number;
  /** How many scores had been observed when it was last seen. */
  seenAt?: number;
  /** By cut: how far its scores beyond the cut exceed their healthy share. */
  excess: number[];
}

export interface ScoreEvidence {
  observed: number;
  bets: number[];
  /** By cut: how many scores of the block under way fell beyond it. */
  inBlock?: number[];
  /** In the order in which they were last seen. */
  tasks?: SeenTask[];
  /** How many scores had been observed when the level was first reached. */
  alarmedAt: number | null;
}

/** `salt`, the artefact's id, fixes how the reference's ties are broken: the same inputs give the same test. */
export function planScoreTest(
  reference: Pick<DriftReference, "scores" | "size">,
  salt: string,
  { block, tolerance }: DriftSettings = STRICTEST,
): ScoreTest {
  const { scores, size } = reference;
  checkScores(scores);
  if (!(size > 0)) throw new MargingateError("InvalidArgument", `a drift reference cannot have the size ${size}`);
  const ranked = scores
    .map((score, at) => ({ score: finite(score), key: tieKey(salt, `reference ${at}`) }))
    .sort((a, b) => a.score - b.score || a.key - b.key);
  // The effective size cannot exceed the number of stored scores, however large the set that they were drawn from.
  const effectiveSize = Math.min(size, scores.length);
  // Whether the sample has a large tie is a matter of chance, so the cuts at a tie always get their share of the error.
  const mostCuts = tolerance > 0 ? CUTS + TIE_CUTS : CUTS;
  const cutAt = (tail: Cut["tail"], point: Pick<Cut, "score" | "key">, beyondCut: number): Cut => {
    const atMost = clopperPearsonUpper(
      Math.min(beyondCut * (effectiveSize / scores.length), effectiveSize),
      effectiveSize,
      REFERENCE_ERROR / mostCuts,
    );
    const p0 = shiftedShare(atMost, tolerance);
    return {
      tail,
      ...point,
      beyond: ODDS_FACTORS.map((odds) => odds / (1 - p0 + odds * p0)),
      within: ODDS_FACTORS.map((odds) => 1 / (1 - p0 + odds * p0)),
    };
  };
  const pointAt = (rank: number) => ranked.at(rank) as Pick<Cut, "score" | "key">;
  const cuts = TAIL_SHARES.flatMap((share) => {
    const beyondCut = Math.max(1, Math.round(share * scores.length)) - 1;
    return [cutAt("low", pointAt(beyondCut), beyondCut), cutAt("high", pointAt(-1 - beyondCut), beyondCut)];
  });
  // If most scores are tied, a shift into the tie can stay within the tolerance at every cut. So also cut at its edges.
  const { score } = pointAt(scores.length >> 1);
  const [below, above] = [-1, 1].map((side) => ranked.filter((one) => side * one.score > side * score).length) as [
    number,
    number,
  ];
  if (tolerance > 0 && below + above <= (1 - LARGE_TIE) * scores.length) {
    if (below > 0) cuts.push(cutAt("high", { score, key: -1 }, scores.length - below));
    if (above > 0) cuts.push(cutAt("low", { score, key: 1 }, scores.length - above));
  }
  return { cuts, block };
}

/** Whether both tests bet on the same events, so that the evidence of one can carry on in the other. */
export function hasSameEvents(a: ScoreTest, b: ScoreTest): boolean {
  const eventsOf = ({ cuts, block }: ScoreTest) =>
    JSON.stringify([block, cuts.map(({ tail, score, key }) => [tail, score, key])]);
  return eventsOf(a) === eventsOf(b);
}

export function freshEvidence(): ScoreEvidence {
  return { observed: 0, bets: Array.from({ length: CUTS * ODDS_FACTORS.length }, () => 0), alarmedAt: null };
}

export function isBeyond(cut: Cut, score: number, key: number): boolean {
  const order = finite(score) - cut.score || key - cut.key;
  return cut.tail === "low" ? order < 0 : order > 0;
}

/** It is linear in the block's share, so the bet is fair however the block's scores depend on each other. */
export function blockFactor({ beyond, within }: Cut, bet: number, share: number): number {
  return share * (beyond[bet] as number) + (1 - share) * (within[bet] as number);
}

/** Finds or adds the task, and marks it as the most recent. */
function touchTask(evidence: ScoreEvidence, name: string): SeenTask {
  evidence.tasks ??= [];
  const { tasks, observed } = evidence;
  const hash = 2 ** 32 * tieKey("task", name);
  const at = tasks.findLastIndex((task) => task.hash === hash);
  const [task = { hash, scores: 0, excess: [] }] = at < 0 ? [] : tasks.splice(at, 1);
  if (tasks.push(task) > 2 * RECENT_TASKS) {
    const priorities = tasks
      .slice(0, -RECENT_TASKS)
      .map(({ excess, seenAt = 0 }) => Math.max(...excess) / (observed - seenAt + 1));
    tasks.splice(priorities.indexOf(Math.min(...priorities)), 1);
  }
  task.seenAt = observed;
  task.scores++;
  return task;
}

/** The cut's p₀, which its factors were worked out from. */
function healthyShare({ within }: Cut): number {
  return (1 / (within[0] as number) - 1) / ((ODDS_FACTORS[0] as number) - 1);
}

/**
 * Adds a score to `evidence`. Returns true from the first time that the alarm level is reached, even if the evidence
 * falls again.
 *
 * One `task`'s scores beyond a cut may exceed their healthy share by at most one block, and further ones count as
 * healthy. So no single task can raise the alarm. This cap only lowers the bets, so the test stays valid.
 */
export function observeScore(
  test: ScoreTest,
  evidence: ScoreEvidence,
  score: number,
  key: number,
  task?: string,
): boolean {
  if (!isScore(score)) throw notAScore("a monitored score", score);
  if (!(key >= 0 && key < 1)) throw new MargingateError("InvalidArgument", `the tie key ${key} is not in [0, 1)`);
  const { cuts, block = 1 } = test;
  evidence.inBlock ??= cuts.map(() => 0);
  const { bets, inBlock } = evidence;
  const { excess, scores = 0 } = task === undefined ? {} : touchTask(evidence, task);
  const overflows = (cut: Cut, at: number) => isBeyond(cut, score, key) && (excess?.[at] as number) + 1 > block;
  if (scores > LONG_TASK && cuts.some(overflows)) return evidence.alarmedAt !== null;
  for (let at = 0; at < cuts.length; at++) {
    let beyond = Number(isBeyond(cuts[at] as Cut, score, key));
    if (excess) {
      const level = Math.max((excess[at] ?? 0) + beyond - healthyShare(cuts[at] as Cut), 0);
      excess[at] = Math.min(level, block);
      beyond -= level - (excess[at] as number);
    }
    inBlock[at] = (inBlock[at] as number) + beyond;
  }
  if (++evidence.observed % block > 0) return evidence.alarmedAt !== null;

  const blocks = evidence.observed / block;
  const added = stake(blocks - 1, blocks);
  for (let at = 0, place = 0; at < cuts.length; at++) {
    for (let bet = 0; bet < ODDS_FACTORS.length; bet++, place++) {
      const factor = blockFactor(cuts[at] as Cut, bet, (inBlock[at] as number) / block);
      bets[place] = Math.min(((bets[place] ?? 0) + added) * factor, MAX_EVIDENCE);
    }
    inBlock[at] = 0;
  }
  if (evidence.alarmedAt === null && evidenceLevel(evidence) >= ALARM_LEVEL) evidence.alarmedAt = evidence.observed;
  return evidence.alarmedAt !== null;
}

export function evidenceLevel(evidence: ScoreEvidence): number {
  return meanOf(evidence.bets);
}

/** The cut whose bet has won the most, and the way that it says scores have moved. */
export function strongestCut({ cuts }: ScoreTest, { bets }: ScoreEvidence): { position: number; direction: Direction } {
  const position = Math.floor(bets.indexOf(Math.max(...bets)) / ODDS_FACTORS.length);
  return { position, direction: cuts[position]?.tail === "low" ? "down" : "up" };
}

/**
 * A uniform number in [0, 1) that orders equal scores. It is a hash, because a random generator would restart whenever
 * its Durable Object woke, and the repeated keys would look like drift.
 */
export function tieKey(artefactId: string, decisionId: string): number {
  const text = `${artefactId}\n${decisionId}`;
  let hash = text.length;
  // A full avalanche for each character, so that ids that differ only in a counter get unrelated keys.
  for (let at = 0; at < text.length; at++) {
    hash ^= text.charCodeAt(at);
    hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
    hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
    hash ^= hash >>> 16;
  }
  return (hash >>> 0) / 2 ** 32;
}

/** Only order matters here, and JSON cannot hold an infinity. */
function finite(score: number): number {
  return Math.max(-Number.MAX_VALUE, Math.min(score, Number.MAX_VALUE));
}
