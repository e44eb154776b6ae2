import { calibrate, type Gate, seededRandom } from "margingate";
import { shuffle } from "../../core/random.ts";
import {
  groupBy,
  type Labelled,
  playAll,
  type Shares,
  type Summary,
  sharesOf,
  summarise,
} from "../simulations/held-out.ts";

const CALIBRATION_SHARE = 0.7;

/** Calibrates on a random 70% of the groups, and plays the others in random order. */
export async function runSplit(gate: Gate, episodes: Labelled[], seed: number) {
  const groups = shuffle(
    groupBy(episodes, ({ group }) => group),
    seededRandom(seed),
  );
  const cut = Math.floor(CALIBRATION_SHARE * groups.length);
  const calibration = await calibrate(gate, groups.slice(0, cut).flat(), { seed });
  for (const [doer, stratum] of Object.entries(calibration.strata)) {
    if (!stratum.feasible) throw new Error(`"${doer}" cannot be calibrated: ${stratum.why}`);
  }
  return { calibration, endings: await playAll(gate, calibration.strata, groups.slice(cut).flat()) };
}
export type Split = Awaited<ReturnType<typeof runSplit>>;

/** Held-out shares by doer, over many splits. */
export async function overSplits(gate: Gate, episodes: Labelled[], splits: number): Promise<Map<string, Summary>> {
  const runs = new Map<string, Shares[]>();
  for (let seed = 0; seed < splits; seed++) {
    const { endings } = await runSplit(gate, episodes, seed);
    for (const own of groupBy(endings, ({ episode }) => episode.doer)) {
      const doer = own[0]?.episode.doer ?? "default";
      runs.set(doer, [...(runs.get(doer) ?? []), sharesOf(own)]);
    }
  }
  return new Map([...runs].sort(([a], [b]) => a.localeCompare(b, "en")).map(([doer, all]) => [doer, summarise(all)]));
}
