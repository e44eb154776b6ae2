import { type Extras, ScoredEpisode, type Shape } from "./scored-episode.ts";

const SLAB_DOUBLES = 16_384;
const MOST_SHARED = 10_000;

/**
 * Stores episodes compactly, because an object for each would take more memory than its numbers. Each episode is a
 * shape index followed by its numbers, in a large typed array. Shapes and strings are deduplicated.
 */
export class EpisodeStore {
  private readonly slabs: Float64Array[] = [];
  private used = SLAB_DOUBLES;
  private readonly shapes: Shape[] = [];
  private readonly shapeByKey = new Map<string, number>();
  private readonly words: string[] = [];
  private readonly wordPositions = new Map<string, number>();
  private readonly extras = new Map<number, Extras>();

  /** Returns the episode's address. */
  add(episode: ScoredEpisode): number {
    const { shape, numbers, words, extras } = episode;
    const afterProbe = extras?.afterProbe?.map((next) => next && this.get(this.add(next)));
    const size = 1 + numbers.length;
    if (this.used + size > SLAB_DOUBLES) {
      this.slabs.push(new Float64Array(Math.max(size, SLAB_DOUBLES)));
      this.used = 0;
    }
    const slab = this.slabs.at(-1) as Float64Array;
    const address = (this.slabs.length - 1) * SLAB_DOUBLES + this.used;
    slab[this.used] = this.positionOf(shape);
    slab.set(numbers, this.used + 1);
    for (const place of episode.wordPlaces()) {
      slab[this.used + 1 + place] = this.positionOfWord(words[numbers[place] as number] as string);
    }
    this.used += size;
    if (extras) this.extras.set(address, { ...extras, afterProbe });
    return address;
  }

  get(address: number): ScoredEpisode {
    const slab = this.slabs[Math.floor(address / SLAB_DOUBLES)] as Float64Array;
    const start = address % SLAB_DOUBLES;
    const shape = this.shapes[slab[start] as number] as Shape;
    return new ScoredEpisode(shape, slab, this.words, this.extras.get(address), start + 1, address);
  }

  private positionOfWord(word: string): number {
    const known = this.wordPositions.get(word);
    if (known !== undefined) return known;
    if (this.wordPositions.size >= MOST_SHARED) this.wordPositions.clear();
    this.wordPositions.set(word, this.words.length);
    return this.words.push(word) - 1;
  }

  private positionOf(shape: Shape): number {
    const key = JSON.stringify(shape);
    const known = this.shapeByKey.get(key);
    if (known !== undefined) return known;
    if (this.shapeByKey.size >= MOST_SHARED) this.shapeByKey.clear();
    this.shapeByKey.set(key, this.shapes.length);
    return this.shapes.push(shape) - 1;
  }
}
