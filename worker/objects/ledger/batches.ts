import { batchPrefix, parseLate } from "../../../core/ledger/ids.ts";
import type { Database } from "../../storage/database.ts";
import { HOUR } from "../../time.ts";
import type { Batch } from "../protocol.ts";
import type { Chain } from "./chain.ts";

/** How long an isolate keeps resending a batch, plus a margin for clock skew. */
const EXPECTED_FOR_MS = 30_000;
/** Shorter than the worker's timeout, so that the worker receives the reason. */
const WAIT_MS = 2000;

interface Span {
  first: number;
  last: number;
}

/** Finds the rows of decisions that were written after their replies, in batches. */
export class Batches {
  private readonly readers = new Set<() => void>();

  constructor(
    private readonly db: Database,
    private readonly chain: Chain,
  ) {}

  /** Writes a batch once, however often it is sent. */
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

  /** Waits for rows that are still being sent. Throws if one may yet arrive, since callers treat "unknown" as final. */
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

/** Deletes the batches that end at or before `seq`, written at `time`. Ids sort by time, so few others are scanned. */
export function forgetBatches(db: Database, seq: number, time: number): void {
  db.run("DELETE FROM batches WHERE id < ? AND last <= ?", batchPrefix(time + HOUR), seq);
}
