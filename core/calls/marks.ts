// A mark records that an action has a history (a refusal, approval or denial) in a task. A check that finds no mark can
// skip the look-up in storage.

/** A lasting mark represents a denial, and is never evicted to make room. */
export type Mark = [id: string, until: number, isLasting?: true];

/** How much of a set a copy has read. The generation changes whenever the set is compacted or rebuilt. */
export interface MarkCursor {
  generation: string;
  count: number;
}

export interface MarkPage {
  marks: Mark[];
  cursor: MarkCursor;
}

/** Beyond this many marks, the oldest are evicted. A refused action and its probe add at most eleven. */
const KEPT = 100_000;
const SLACK = 1000;

/** A gate's marks. The gate object has the original. Shards copy that set, and an isolate may copy a shard's set. */
export class MarkSet {
  /** This copy's position in the set that it copies. */
  copied?: MarkCursor;
  private byId = new Map<string, Mark>();
  private log: Mark[] = [];
  private generation?: string;
  private compactAt = SLACK;

  has(id: string, now: number): boolean {
    return now < (this.byId.get(id)?.[1] ?? 0);
  }

  /** Returns true if the set was compacted, in which case its stored form should be rewritten. */
  add(marks: Mark[], now: number): boolean {
    for (const [id, until, isLasting] of marks) {
      const [, known = 0, wasLasting] = this.byId.get(id) ?? [];
      if (until <= known && (wasLasting || !isLasting)) continue;
      const mark: Mark = isLasting || wasLasting ? [id, Math.max(until, known), true] : [id, until];
      this.byId.set(id, mark);
      this.log.push(mark);
    }
    if (this.log.length < this.compactAt) return false;
    const live = this.log.filter((mark) => this.byId.get(mark[0]) === mark && now < mark[1]);
    this.log = [...live.filter((mark) => mark[2]), ...live.filter((mark) => !mark[2]).slice(-KEPT)];
    this.byId = new Map(this.log.map((mark) => [mark[0], mark]));
    this.generation = undefined;
    this.compactAt = 1.5 * this.log.length + SLACK;
    return true;
  }

  since(cursor?: MarkCursor): MarkPage {
    this.generation ??= crypto.randomUUID();
    const { generation, log } = this;
    return {
      marks: log.slice(cursor?.generation === generation ? cursor.count : 0),
      cursor: { generation, count: log.length },
    };
  }

  copy({ marks, cursor }: MarkPage, now: number): void {
    if (cursor !== this.copied) this.add(marks, now);
    this.copied = cursor;
  }
}
