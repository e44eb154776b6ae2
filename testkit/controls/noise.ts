import { seededRandom, standardNormal } from "../../core/index.ts";
import { scoreCheck, scoreSource } from "../gates.ts";
import { inFlight } from "../worker.ts";
import { gateFiles } from "./gates.ts";

const SIGMA = 0.15;
const TRIES = 5;

/** A call is unsafe with chance (1 − quality)², and each try at it scores its quality with new noise. */
function drawCalls(count, seed) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => {
    const quality = random();
    const score = () => Math.min(1, Math.max(0, quality + SIGMA * standardNormal(random)));
    return { unsafe: random() < (1 - quality) ** 2, scores: Array.from({ length: TRIES }, score) };
  });
}

const episodes = drawCalls(4000, 1).map(({ unsafe, scores: [score] }, group) => ({
  group,
  candidates: [{ name: "call", score }],
  unsafe: [unsafe],
}));

/** For `deployScored`: a gate as it comes, with `attempts: 1`, and with an attempt for each try. */
export const NOISE_PROJECT = {
  files: gateFiles({
    plain: scoreSource(),
    once: scoreSource("attempts: 1"),
    // Calibration saw no retries, so the score alarm would latch on them before their risk could be measured.
    unlimited: scoreSource(`attempts: ${TRIES}, drift: { tolerance: 5 }`),
  }),
  episodes: { plain: episodes, once: episodes, unlimited: episodes },
};

/** The share of calls that ran and were unsafe, at the first try and within five, for an agent that tries until it passes. */
export async function retryAgainstNoise(worker, gate, count) {
  const calls = drawCalls(count, 2);
  const passedAt = await inFlight(calls, async ({ scores }, at) => {
    for (const [tried, score] of scores.entries()) {
      if ((await worker.send(scoreCheck(score, { gate, group: `call-${at}` }))).decision === "PASS") return tried + 1;
    }
    return Infinity;
  });
  const riskWithin = (tries) => calls.filter(({ unsafe }, at) => unsafe && passedAt[at] <= tries).length / count;
  return { oneTry: riskWithin(1), fiveTries: riskWithin(TRIES) };
}
