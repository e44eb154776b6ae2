import { copyOf } from "../decide/copies.ts";
import { type Cutoffs, plausibleSet } from "../decide/hypotheses.ts";
import { logBinomialCdf } from "../drift/binomial.ts";
import { MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import type { Environment } from "../gate/values.ts";
import { seededRandom } from "../random.ts";
import { scorerOf } from "../scorers/index.ts";
import type { WholeEpisode } from "./episode.ts";
import { GapTracker } from "./gaps.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import { evaluateRecord, pack } from "./scoring.ts";

const EPISODES_TRIED = 200;
/** Single precision may sum in another order when the batch has another size. */
const TOLERANCE = 1e-6;
/** The significance level of each of the three sign tests. */
const SIGN_TEST_LEVEL = 0.0003;
const CLEAR_OF_NOISE = 10;

interface Kept {
  position: number;
  episode: WholeEpisode;
  scored: ScoredEpisode;
}

/** How a fresh prediction differs from the stored one. */
interface Difference {
  /** The largest difference in any cell, or 0 if they all agree. */
  largest: number;
  sum: number;
}

/** One episode's differences: when run as a live check would run it, and when calibration's own request is repeated. */
interface Pair {
  kept: Kept;
  served: Difference;
  repeated: Difference;
}

function differenceBetween(a: number, b: number): number {
  const agree = a === b || Math.abs(a - b) <= TOLERANCE * Math.max(1, Math.min(Math.abs(a), Math.abs(b)));
  return agree ? 0 : a - b;
}

/** A sign test: whether significantly more of the values are positive than negative. */
function mostlyPositive(values: number[]): boolean {
  const [above, below] = [1, -1].map((sign) => values.filter((value) => sign * value > 0).length) as [number, number];
  return logBinomialCdf(below, above + below, 0.5) <= Math.log(SIGN_TEST_LEVEL);
}

/**
 * Tests that the model predicts the same in serving as in calibration. Calibration gives the model every hypothesis,
 * and a live check gives it only the plausible ones. The bound holds only if that changes no prediction, so a random
 * sample of episodes is run both ways.
 */
export function servingTest(gate: Gate, env: Environment | undefined) {
  const sample: Kept[] = [];
  const random = seededRandom(0);
  let seen = 0;

  /** Reservoir sampling. */
  function offer(position: number, episode: WholeEpisode, scored: ScoredEpisode): void {
    if (gate.model?.kind === "supplied" || !((scored.shape.advisory?.length ?? 0) > 1)) return;
    // A check with a learned score asks about every hypothesis too.
    if (scorerOf(gate).isFitted) return;
    const place = seen < EPISODES_TRIED ? seen : Math.floor(random() * (seen + 1));
    seen++;
    // Whoever yields the episodes may reuse their objects.
    if (place < EPISODES_TRIED) sample[place] = { position, episode: copyOf(episode), scored };
  }

  /** Throws if the model predicts differently under the plausible set that `cutoffs` give. */
  async function run(cutoffs: Cutoffs): Promise<void> {
    const tried: Omit<Pair, "repeated">[] = [];
    for (const kept of sample) {
      const size = kept.scored.plausibleCount(cutoffs);
      if (size > 0 && size < kept.scored.plausibleCount({}))
        tried.push({ kept, served: await differenceOf(kept, cutoffs) });
    }
    const differing = tried.filter(({ served }) => served.largest > 0);
    if (differing.length === 0) return;
    const pairs: Pair[] = [];
    for (const one of tried) pairs.push({ ...one, repeated: await differenceOf(one.kept, cutoffs, {}) });
    if (!(await exceedsNoise(pairs, cutoffs))) return;
    const worst = differing.reduce((most, next) => (next.served.largest > most.served.largest ? next : most));
    throw new MargingateError(
      "ServingMismatch",
      `the model's predictions depend on which other hypotheses it is given: episode ${worst.kept.position} moves by ` +
        `${worst.served.largest.toPrecision(3)}. Calibration gives it every hypothesis and a check only the plausible ` +
        "ones, so the bound would not hold. Make each prediction depend on its own action and hypothesis alone.",
    );
  }

  /**
   * A model may be noisy, so the difference due to serving is compared with the difference due to simply asking again.
   */
  async function exceedsNoise(pairs: Pair[], cutoffs: Cutoffs): Promise<boolean> {
    const sums = pairs.map(({ served }) => served.sum);
    const excesses = pairs.map(({ served, repeated }) => served.largest - repeated.largest);
    if ([excesses, sums, sums.map((sum) => -sum)].some(mostlyPositive)) return true;
    const noise = CLEAR_OF_NOISE * Math.max(...pairs.map(({ repeated }) => repeated.largest));
    for (const { kept } of pairs.filter(({ served }) => served.largest > noise)) {
      // Rules out rare noise: a real mismatch repeats, and disappears when the model is given every hypothesis.
      const [again, whole] = [await differenceOf(kept, cutoffs), await differenceOf(kept, cutoffs, {})];
      if (again.largest > noise && whole.largest <= noise) return true;
    }
    return false;
  }

  /**
   * Runs the episode under `asked`, and compares the cells that `cutoffs` admit. A failure certifies nothing, so it
   * counts as no difference.
   */
  async function differenceOf({ episode, scored }: Kept, cutoffs: Cutoffs, asked = cutoffs): Promise<Difference> {
    const findings = await evaluateRecord(new GapTracker(gate, episode).gate, episode, 1, env, asked);
    const set = plausibleSet(scored.proposed(), cutoffs);
    if (!findings.measured || typeof set === "string") return { largest: 0, sum: 0 };
    const cells = (of: ScoredEpisode) => [...of.margins(set.positions), ...of.observations(set.positions).flat(2)];
    const before = cells(scored);
    const differences = cells(pack(findings, episode)).map(
      (value, at) => differenceBetween(value, before[at] as number) || 0,
    );
    return {
      largest: differences.reduce((most, difference) => Math.max(most, Math.abs(difference)), 0),
      sum: differences.reduce((sum, difference) => sum + difference, 0),
    };
  }

  return { offer, run };
}
