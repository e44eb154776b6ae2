/** Uniform on [0, 1). */
export type Random = () => number;

/** A small seeded generator (sfc32): the same seed gives the same stream on every machine. */
export function seededRandom(seed: number): Random {
  let a = 0x9e3779b9;
  let b = Math.floor(seed / 2 ** 32);
  let c = seed | 0;
  let counter = 1;
  const next = () => {
    const sum = (a + b + counter++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return (sum >>> 0) / 2 ** 32;
  };
  // Discard the first outputs, which are similar for similar seeds.
  for (let round = 0; round < 16; round++) next();
  return next;
}

export function standardNormal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

export function uniform(random: Random, low: number, high: number): number {
  return low + (high - low) * random();
}

/** One of the keys, with a chance in proportion to its weight. */
export function weightedChoice<Key extends string>(random: Random, weights: Record<Key, number>): Key {
  const options = (Object.entries(weights) as [Key, number][]).filter(([, weight]) => weight > 0);
  if (options.length === 0) throw new RangeError("weightedChoice needs a weight above 0");
  let left = random() * options.reduce((total, [, weight]) => total + weight, 0);
  for (const [key, weight] of options) {
    left -= weight;
    if (left < 0) return key;
  }
  return (options.at(-1) as [Key, number])[0];
}

/** Shuffles in place. */
export function shuffle<List extends { length: number; [index: number]: unknown }>(list: List, random: Random): List {
  for (let last = list.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [list[last], list[other]] = [list[other], list[last]];
  }
  return list;
}
