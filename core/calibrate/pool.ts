import { type Random, shuffle } from "../random.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import type { EpisodeStore } from "./store.ts";

/**
 * Episodes arranged in units, which are assumed exchangeable. A unit is a group, or a single episode with no group.
 * Each unit's episodes are adjacent, in input order.
 */
export class Pool {
  readonly grouped: boolean;
  /** Where each unit begins, and where the last one ends. */
  readonly starts: Uint32Array;
  private readonly store: EpisodeStore;
  private readonly addresses: Uint32Array;

  constructor(store: EpisodeStore, addresses: Uint32Array, starts: Uint32Array, grouped: boolean) {
    this.store = store;
    this.addresses = addresses;
    this.starts = starts;
    this.grouped = grouped;
  }

  get size(): number {
    return this.addresses.length;
  }

  get units(): number {
    return this.starts.length - 1;
  }

  episode(at: number): ScoredEpisode {
    return this.store.get(this.addresses[at] as number);
  }

  forEach(visit: (episode: ScoredEpisode, at: number) => void): void {
    for (let at = 0; at < this.size; at++) visit(this.episode(at), at);
  }

  forEachUnit(visit: (start: number, end: number, unit: number) => void): void {
    const { starts, units } = this;
    for (let unit = 0; unit < units; unit++) visit(starts[unit] as number, starts[unit + 1] as number, unit);
  }

  /** `count` units drawn at random, and the rest. */
  split(count: number, random: Random): [drawn: Pool, rest: Pool] {
    const drawn = shuffle(new Uint8Array(this.units).fill(1, 0, count), random);
    return [this.select(drawn, 1, count), this.select(drawn, 0, this.units - count)];
  }

  private select(marks: Uint8Array, mark: number, units: number): Pool {
    if (units === this.units) return this;
    const addresses = new Uint32Array(this.size);
    const starts = new Uint32Array(units + 1);
    let size = 0;
    let taken = 0;
    this.forEachUnit((start, end, unit) => {
      if (marks[unit] !== mark) return;
      for (let at = start; at < end; at++) addresses[size++] = this.addresses[at] as number;
      starts[++taken] = size;
    });
    return new Pool(this.store, addresses.subarray(0, size), starts, this.grouped);
  }
}

export class PoolBuilder {
  private readonly units: (number | number[])[] = [];
  readonly groups = new Map<string, number[]>();

  add(address: number, group: string | null): void {
    if (group === null) this.units.push(address);
    else if (this.groups.has(group)) this.groups.get(group)?.push(address);
    else {
      const members = [address];
      this.groups.set(group, members);
      this.units.push(members);
    }
  }

  build(store: EpisodeStore): Pool {
    const starts = new Uint32Array(this.units.length + 1);
    this.units.forEach((unit, at) => {
      starts[at + 1] = (starts[at] as number) + (Array.isArray(unit) ? unit.length : 1);
    });
    return new Pool(store, new Uint32Array(this.units.flat()), starts, this.groups.size > 0);
  }
}
