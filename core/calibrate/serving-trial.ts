import { copyOf } from "../decide/copies.ts";
import type { Cutoffs } from "../decide/hypotheses.ts";
import { logBinomialCdf } from "../drift/binomial.ts";
import { MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import type { Environment } from "../gate/values.ts";
import { seededRandom } from "../random.ts";
import type { WholeEpisode } from "./episode.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import { evaluateRecord } from "./scoring.ts";

const EPISODES_TRIED = 200;
/** Single precision may sum in another order when the batch has another size. */
const TOLERANCE = 1e-6;
const SIGN_TEST_LEVEL = 0.001;

interface Kept {
  position: number;
  episode: WholeEpisode;
  scored: ScoredEpisode;
}

interface Mismatch {
  position: number;
  shift: number;
}

function differ(a: number, b: number): boolean {
  return a !== b && !(Math.abs(a - b) <= TOLERANCE * Math.max(1, Math.min(Math.abs(a), Math.abs(b))));
}

/**
 * Calibration predicts under every hypothesis at once, and a check only under the plausible ones. The bound holds only
 * if that makes no difference to a cell, so a random sample of a stratum's episodes is served to see.
 */
export class ServingTrial {
  private readonly gate: Gate;
  private readonly env: Environment | undefined;
  private readonly kept: Kept[] = [];
  private readonly random = seededRandom(0);
  private seen = 0;

  constructor(gate: Gate, env: Environment | undefined) {
    this.gate = gate;
    this.env = env;
  }

  /** Reservoir sampling. */
  offer(position: number, episode: WholeEpisode, scored: ScoredEpisode): void {
    const { gate } = this;
    if (gate.kind !== "margin" || gate.model.kind === "supplied" || !((scored.shape.advisory?.length ?? 0) > 1)) return;
    const place = this.seen < EPISODES_TRIED ? this.seen : Math.floor(this.random() * (this.seen + 1));
    this.seen++;
    // Whoever yields the episodes may reuse their objects.
    if (place < EPISODES_TRIED) this.kept[place] = { position, episode: copyOf(episode), scored };
  }

  /** Throws if the model predicts differently under the plausible set that `cutoffs` give. */
  async run(cutoffs: Cutoffs): Promise<void> {
    const mismatches: Mismatch[] = [];
    let tried = 0;
    for (const kept of this.kept) {
      const size = kept.scored.plausibleCount(cutoffs);
      if (size === 0 || size === kept.scored.plausibleCount({})) continue;
      tried++;
      const shift = await this.shift(kept, cutoffs);
      if (shift !== null) mismatches.push({ position: kept.position, shift });
    }
    if (mismatches.length === 0 || (await this.isNoise(mismatches))) return;
    const first = Math.min(...mismatches.map(({ position }) => position));
    throw new MargingateError(
      "ServingMismatch",
      `on ${mismatches.length} of ${tried} episodes tried, such as episode ${first}, the model's predictions depend on ` +
        "which other hypotheses it is given. Calibration gives it every hypothesis and a check only the plausible " +
        "ones, so the bound would not hold. Make each prediction depend on its own action and hypothesis alone.",
    );
  }

  /** By how much in all the margins exceed those kept; null if they agree. A failure certifies nothing, so it agrees. */
  private async shift({ episode, scored }: Kept, cutoffs: Cutoffs): Promise<number | null> {
    const { measured, hypotheses } = await evaluateRecord(this.gate, episode, 1, this.env, cutoffs);
    if (!measured || hypotheses?.length !== scored.shape.advisory?.length) return null;
    const { positions, grid } = measured;
    const before = [...scored.margins(positions), ...scored.observations(positions).flat(2)];
    const now = [...grid.margins, ...grid.observations.flat(2)];
    if (before.some(Number.isNaN) || !now.some((value, at) => differ(value, before[at] as number))) return null;
    return now.reduce((sum, value, at) => sum + (value - (before[at] as number) || 0), 0);
  }

  /** A model that never repeats itself is refused only if its margins lean one way. */
  private async isNoise(mismatches: Mismatch[]): Promise<boolean> {
    let repeats = true;
    for (const kept of this.kept) repeats &&= (await this.shift(kept, {})) === null;
    if (repeats) return false;
    const [higher, lower] = [1, -1].map((sign) => mismatches.filter(({ shift }) => sign * shift > 0).length) as [
      number,
      number,
    ];
    return logBinomialCdf(Math.min(higher, lower), higher + lower, 0.5) > Math.log(SIGN_TEST_LEVEL / 2);
  }
}
