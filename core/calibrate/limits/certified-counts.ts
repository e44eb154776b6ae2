import { logBinomialCdf } from "../../drift/binomial.ts";
import type { Gate } from "../../gate/types.ts";
import { seededRandom, shuffle } from "../../random.ts";
import { cached } from "../cached.ts";
import type { ScoredEpisode } from "../scored-episode.ts";
import type { Table } from "../table.ts";

/** How a task counts: as one of its decisions drawn at random, as its worst, or by its shares. */
export type Counting = "drawn" | "any" | "shares";

export interface Counts {
  /** A loss that certified nothing, such as a harmful probe, counts in both. */
  certified: number;
  unsafe: number;
}

/** The most of its wealth that a bet may lose. */
const BOLDEST = 0.75;

/**
 * A table's units, as evidence on the unsafe share of what a threshold certifies. An episode that `isSure` denies
 * counts when it is a loss, and not when it is safe.
 */
export function certifiedCounts(
  table: Table,
  counting: Counting,
  isSure: (of: ScoredEpisode) => boolean,
  seed: number,
) {
  const { pool } = table;
  const random = seededRandom(seed);
  /** By episode: whether a check like it is sure to pass once it reaches the threshold. */
  const sure = new Uint8Array(pool.size).map((_, at) => Number(isSure(pool.episode(at))));
  /** By unit, in random order: its first episode and the one after its last. */
  const spans = new Uint32Array(2 * pool.units);
  const units = new Uint32Array(pool.units).map((_, unit) => unit);
  // Files are often sorted, and a bet must not know what comes next.
  shuffle(units, random).forEach((unit, at) => {
    const [start, end] = [pool.starts[unit] as number, pool.starts[unit + 1] as number];
    const drawn = start + Math.floor(random() * (end - start));
    spans.set(counting === "drawn" ? [drawn, drawn + 1] : [start, end], 2 * at);
  });
  const known = new Map<number, Counts>();

  function totalsAt(lambda: number): Counts {
    return cached(known, lambda, () => {
      const totals = { certified: 0, unsafe: 0 };
      forEachUnit(lambda, (certified, unsafe) => {
        totals.certified += certified;
        totals.unsafe += unsafe;
      });
      return totals;
    });
  }

  /** The log of a p-value for "more than `limit` of what `lambda` certifies is unsafe". Bets are sized for `level`. */
  function logP(lambda: number, limit: number, level: number): number {
    if (counting !== "shares") {
      const { certified, unsafe } = totalsAt(lambda);
      return logBinomialCdf(unsafe, certified, limit);
    }
    // Betting against a mean excess of 0 or more, as in Waudby-Smith and Ramdas (2024). Each bet knows only the past.
    let seen = 1;
    let squares = limit * (1 - limit);
    let wealth = 0;
    let most = 0;
    forEachUnit(lambda, (certified, unsafe) => {
      const excess = unsafe - limit * certified;
      const bet = Math.sqrt((-2 * Math.log(level) * seen) / (pool.units * squares));
      wealth += Math.log1p(-Math.min(bet, BOLDEST / (1 - limit)) * excess);
      most = Math.max(most, wealth);
      squares += excess ** 2;
      seen++;
    });
    return -most;
  }

  function forEachUnit(lambda: number, visit: (certified: number, unsafe: number) => void): void {
    for (let place = 0; place < spans.length; place += 2) {
      const [start, end] = [spans[place] as number, spans[place + 1] as number];
      let certified = 0;
      let unsafe = 0;
      for (let at = start; at < end; at++) {
        const { byScore, loss } = table.resultAt(at, lambda);
        if (loss) unsafe++;
        if (loss || (byScore && sure[at])) certified++;
      }
      if (counting === "any") visit(Math.sign(certified), Math.sign(unsafe));
      else visit(certified / (end - start), unsafe / (end - start));
    }
  }

  return { totalsAt, logP };
}

/** The exact binomial test is the stronger one where tasks are single calls. Only the first part has a say. */
export function countingFor({ risk }: Gate, { pool }: Table): Counting {
  if (risk.groupLoss === "any") return "any";
  return pool.size > pool.units ? "shares" : "drawn";
}
