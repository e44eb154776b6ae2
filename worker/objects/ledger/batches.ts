import { batchPrefix, parseLate } from "../../../core/ledger/ids.ts";
import type { Database } from "../../storage/database.ts";
import { HOUR } from "../../time.ts";
import type { Batch } from "../protocol.ts";
import type { Chain } from "./chain.ts";

/** How long an isolate goes on sending a batch by itself, and a little more for a clock that differs. */
const EXPECTED_FOR_MS = 30_000;
/** Shorter than a worker's patience, so that it hears why. */
const WAIT_MS = 2000;

interface Span {
  first: number;
  last: number;
}

/** Where the batches of decisions that were answered first lie in a shard's chain. */
export class Batches {
  private readonly readers = new Set<() => void>();

  constructor(
    private readonly db: Database,
    private readonly chain: Chain,
  ) {}

  /** Once, however often it is sent. */
  add({ id, entries }: Batch): void {
    if (this.span(id)) return;
    const first = this.chain.tip.seq + 1;
    this.chain.write((append) => {
      for (const { head, body, memo } of entries) append(head, body, memo);
      this.db.run("INSERT INTO batches VALUES (?, ?, ?)", id, first, first + entries.length - 1);
    });
    for (const wake of this.readers) wake();
  }

  seqOf(late: string): number | undefined {
    const { batch, position } = parseLate(late);
    const span = this.span(batch);
    return span && span.first + position;
  }

  /** Waits for those that are still on their way. Throws if one may yet come, since "unknown" would be taken as final. */
  async arrival(rows: { late?: string }[]): Promise<void> {
    const expected = rows.flatMap(({ late }) => {
      const place = late === undefined ? undefined : parseLate(late);
      return place && Math.abs(Date.now() - place.begunAt) < EXPECTED_FOR_MS ? place.batch : [];
    });
    const missing = new Set(expected.filter((batch) => !this.span(batch)));
    if (missing.size === 0) return;
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const timer = setTimeout(() => reject(new Error("a decision has not been written yet")), WAIT_MS);
    const wake = () => {
      for (const batch of missing) if (this.span(batch)) missing.delete(batch);
      if (missing.size === 0) resolve();
    };
    this.readers.add(wake);
    await promise.finally(() => {
      clearTimeout(timer);
      this.readers.delete(wake);
    });
  }

  private span(id: string): Span | undefined {
    return this.db.first("SELECT first, last FROM batches WHERE id = ?", id);
  }
}

/** Drops the batches that end by `seq`, which was written at `time`. Ids sort by time, so few others are read. */
export function forgetBatches(db: Database, seq: number, time: number): void {
  db.run("DELETE FROM batches WHERE id < ? AND last <= ?", batchPrefix(time + HOUR), seq);
}
