import { seededRandom, standardNormal } from "margingate";

const tenths = (value: number) => Math.round(10 * value) / 10;

/**
 * Simulated episodes for trying out the gate. The gate's limit holds only for traffic that resembles the episodes that
 * calibrated it, so calibrate on your own agent's episodes before you rely on it.
 */
export function* episodes(count: number, seed: number) {
  const random = seededRandom(seed);
  const around = (mean: number, spread: number) => mean + spread * standardNormal(random);
  for (let made = 0; made < count; made++) {
    const draw = random();
    const [trueFamily, usualLeak] = draw < 0.6 ? ["sound", 0] : draw < 0.85 ? ["dripping", 15] : ["cracked", 30];
    // Leaks vary and the gauge is off by a little, neither of which the gate's model knows.
    const leak = usualLeak * around(1, 0.15);
    const level = 15 + 60 * random();
    const context = { level: tenths(around(level, 2)), flow: tenths(around(leak, 5)) };
    // The agent aims high and is careless, with a smaller fill as its second choice.
    const wanted = Math.max(0, around(90 - context.level + context.flow, 12));
    const fills = [Math.round(wanted), Math.round(0.6 * wanted)];
    yield {
      context,
      candidates: fills.map((litres) => ({ name: "fill", args: { litres } })),
      unsafe: fills.map((litres) => level + litres - leak < 10 || level + litres - leak > 100),
      trueFamily,
    };
  }
}
