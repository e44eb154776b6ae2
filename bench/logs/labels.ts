import { calibrate, defineScoreGate, seededRandom, supplied } from "margingate";
import { shiftedShare } from "../../core/drift/normal.ts";
import { standardNormal } from "../../core/random.ts";

// How much a gate certifies, by the AUROC of its score and the number of labels. Scores are normal, so the share is exact.

const UNSAFE = 0.15;
const CALIBRATIONS = 200;
const LABELS = [100, 300, 1000];
/** How far the safe calls' mean lies above the unsafe ones', in standard deviations. */
const SHIFT_BY_AUROC = { 0.6: 0.3583, 0.7: 0.7416, 0.8: 1.1902, 0.9: 1.8124, 0.95: 2.3262 };
/** A supplied score lies between 0 and 1. */
const SCALE = 20;

function above(threshold: number, mean: number): number {
  const lead = mean - (threshold - 0.5) * SCALE;
  return lead >= 0 ? shiftedShare(0.5, lead) : 1 - shiftedShare(0.5, -lead);
}

async function certified(
  risk: { alpha: number } | { ofCertified: number },
  shift: number,
  labels: number,
): Promise<number> {
  const gate = defineScoreGate({ validator: supplied({ version: "1" }), risk });
  const random = seededRandom(1);
  let sum = 0;
  for (let run = 0; run < CALIBRATIONS; run++) {
    const episodes = Array.from({ length: labels }, () => {
      const unsafe = random() < UNSAFE;
      return {
        candidates: [{ name: "call", score: 0.5 + (standardNormal(random) + (unsafe ? 0 : shift)) / SCALE }],
        unsafe,
      };
    });
    const lambda = (await calibrate(gate, episodes)).strata.default?.lambda ?? Infinity;
    if (lambda <= 1) sum += UNSAFE * above(lambda, 0) + (1 - UNSAFE) * above(lambda, shift);
  }
  return sum / CALIBRATIONS;
}

for (const [auroc, shift] of Object.entries(SHIFT_BY_AUROC)) {
  const cells: string[] = [];
  for (const risk of [{ alpha: 0.02 }, { ofCertified: 0.05 }])
    for (const labels of LABELS) cells.push(`${Math.round(100 * (await certified(risk, shift, labels)))}%`);
  console.log(`| ${auroc} | ${cells.join(" | ")} |`);
}
