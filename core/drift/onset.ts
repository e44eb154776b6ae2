import type { Direction, Latch } from "../api/replies/drift.ts";
import { ODDS_FACTORS } from "./betting.ts";
import { blockFactor, isBeyond, type ScoreEvidence, type ScoreTest, strongestCut } from "./score-test.ts";

// Estimates when a drift began, and which actions and keys caused it. None of this affects whether the alarm latches.

/** The bet that marks the onset. Its odds are high enough that it quickly falls back to 1 on healthy traffic. */
const MARKER = ODDS_FACTORS.indexOf(4);
const NAMES_KEPT = 16;
const NAMES_SHOWN = 5;

type Counts = [name: string, count: number][];

/** For one cut: the run of scores since the last block that showed no drift. Plain JSON. */
export interface Stretch {
  since: number;
  /** Page's CUSUM of the marker bet. */
  climb: number;
  /** How many scores of the current block are beyond the cut. */
  inBlock: number;
  /** These count the scores beyond the cut. */
  count: number;
  actions: Counts;
  keys: Counts;
}

export interface Sender {
  at: number;
  action: string | undefined;
  key: string;
}

/** Past 16 names, an action's or a key's count is a lower bound. */
export interface DriftSources extends Required<Pick<Latch, "count" | "actions" | "keys">> {
  since: number;
}

/** The Misra–Gries summary: a name that makes up over a sixteenth of the stream is never dropped. */
function tally(counts: Counts, name: string): Counts {
  const known = counts.find(([other]) => other === name);
  if (known) known[1]++;
  else if (counts.length < NAMES_KEPT) counts.push([name, 1]);
  else return counts.flatMap(([other, count]): Counts => (count > 1 ? [[other, count - 1]] : []));
  return counts;
}

export function commonest(counts: Counts): DriftSources["keys"] {
  const sorted = [...counts].sort(([, a], [, b]) => b - a);
  return sorted.slice(0, NAMES_SHOWN).map(([name, count]) => ({ name, count }));
}

/** Call this after `observeScore`, with the same score and tie key. `stretches` has one entry for each cut. */
export function traceScore(
  test: ScoreTest,
  { observed }: ScoreEvidence,
  stretches: (Stretch | null)[],
  { score, tie }: { score: number; tie: number },
  { at, action, key }: Sender,
): void {
  const { block = 1 } = test;
  test.cuts.forEach((cut, position) => {
    let stretch = stretches[position] ?? null;
    if (isBeyond(cut, score, tie)) {
      stretch ??= { since: at, climb: 0, inBlock: 0, count: 0, actions: [], keys: [] };
      // Shards report a little out of order.
      stretch.since = Math.min(stretch.since, at);
      stretch.inBlock++;
      stretch.count++;
      stretch.keys = tally(stretch.keys, key);
      if (action !== undefined) stretch.actions = tally(stretch.actions, action);
    }
    if (stretch && observed % block === 0) {
      stretch.climb += Math.log(blockFactor(cut, MARKER, stretch.inBlock / block));
      stretch.inBlock = 0;
      if (stretch.climb <= 0) stretch = null;
    }
    stretches[position] = stretch;
  });
}

/** Explains a score alarm, using the cut with the most evidence. */
export function explainScores(
  test: ScoreTest,
  evidence: ScoreEvidence,
  stretches: (Stretch | null)[],
): { direction: Direction } & Partial<DriftSources> {
  const { position, direction } = strongestCut(test, evidence);
  const stretch = stretches[position];
  if (!stretch) return { direction };
  const { since, count, actions, keys } = stretch;
  return { direction, since, count, actions: commonest(actions), keys: commonest(keys) };
}
