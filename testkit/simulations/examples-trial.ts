import { calibrate, type Gate } from "margingate";
import { type Labelled, playAll, type Shares, sharesOf, summarise } from "./held-out.ts";

export interface Example {
  gate: Gate;
  episodes: (count: number, seed: number) => Iterable<Labelled>;
}

export interface TrialSize {
  runs: number;
  calibration: number;
  heldOut: number;
}

export async function loadExample(name: string): Promise<Example> {
  const { default: gate } = await import(`../../gates/${name}/gate.ts`);
  const { episodes } = await import(`../../gates/${name}/simulate.ts`);
  return { gate, episodes };
}

/** The same gate with no probes, or null if it has none. */
export function withoutProbes({ gate, episodes }: Example): Example | null {
  return gate.kind === "margin" && gate.probes.length > 0 ? { gate: { ...gate, probes: [] }, episodes } : null;
}

/** Each run calibrates on new episodes and is scored on others. */
export async function trial({ gate, episodes }: Example, { runs, calibration, heldOut }: TrialSize) {
  const shares: Shares[] = [];
  for (let seed = 0; seed < runs; seed++) {
    const { strata } = await calibrate(gate, episodes(calibration, 2 * seed), { seed });
    shares.push(sharesOf(await playAll(gate, strata, episodes(heldOut, 2 * seed + 1))));
  }
  return summarise(shares);
}
