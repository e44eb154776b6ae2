import { GateError } from "../../client/index.ts";
import type { ImportCounts } from "../../core/api/imports.ts";
import { LIMITS } from "../../core/limits.ts";
import type { RemoteLedger } from "../ledger/remote.ts";
import type { PlacedExcerpt } from "./excerpts.ts";

/** Small enough that the worker has room for checks beside it. */
const BATCH_LENGTH = 512 * 1024;
const ABOUT_A_CALL = ["InvalidJson", "InvalidRequest", "LimitExceeded", "BodyTooLarge"];

function halves(excerpts: PlacedExcerpt[]): PlacedExcerpt[][] {
  const split = <Item>(items: Item[]) => [items.slice(0, items.length >> 1), items.slice(items.length >> 1)];
  const [only] = excerpts as [PlacedExcerpt];
  return excerpts.length > 1 ? split(excerpts) : split(only.calls).map((calls) => [{ ...only, calls }]);
}

/** Sends excerpts in batches and in order, while the next batch is being read. */
export class Upload {
  readonly counts: ImportCounts = { imported: 0, repeated: 0 };
  readonly #ledger: RemoteLedger;
  readonly #prepare: (batch: PlacedExcerpt[]) => Promise<unknown> | undefined;
  readonly #onRefused: (place: string, problem: string) => void;
  #batch: PlacedExcerpt[] = [];
  #size = { calls: 0, length: 0 };
  #sending?: Promise<void>;

  constructor(
    ledger: RemoteLedger,
    prepare: (batch: PlacedExcerpt[]) => Promise<unknown> | undefined,
    onRefused: (place: string, problem: string) => void,
  ) {
    this.#ledger = ledger;
    this.#prepare = prepare;
    this.#onRefused = onRefused;
  }

  async add(excerpt: PlacedExcerpt): Promise<void> {
    const [calls, length] = [excerpt.calls.length, JSON.stringify(excerpt).length];
    const size = this.#size;
    if (size.calls + calls > LIMITS.importedCalls || size.length + length > BATCH_LENGTH) await this.#dispatch();
    this.#batch.push(excerpt);
    this.#size.calls += calls;
    this.#size.length += length;
  }

  async end(): Promise<void> {
    await this.#dispatch();
    await this.#sending;
  }

  async #dispatch(): Promise<void> {
    const batch = this.#batch.splice(0);
    this.#size = { calls: 0, length: 0 };
    await this.#prepare(batch);
    await this.#sending;
    this.#sending = batch.length > 0 ? this.#send(batch) : undefined;
    // It is awaited only after the next batch has been read.
    this.#sending?.catch(() => {});
  }

  /**
   * One bad call makes the worker refuse the whole batch, so a refused batch is halved until the bad calls are found.
   */
  async #send(batch: PlacedExcerpt[]): Promise<void> {
    const conversations = batch.map(({ messages, calls }) => ({
      messages,
      calls: calls.map(({ place: _, ...call }) => call),
    }));
    try {
      const { imported, repeated } = await this.#ledger.import(conversations);
      this.counts.imported += imported;
      this.counts.repeated += repeated;
    } catch (error) {
      if (!(error instanceof GateError && ABOUT_A_CALL.includes(error.code))) throw error;
      const [call, other] = batch.flatMap(({ calls }) => calls);
      if (other) for (const half of halves(batch)) await this.#send(half);
      else if (call) this.#onRefused(call.place, error.message.replace(/conversations\.0\.calls\.0\.(check\.)?/, ""));
    }
  }
}
