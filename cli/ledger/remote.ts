import { setTimeout as sleep } from "node:timers/promises";
import { type Client, GateError } from "../../client/index.ts";
import type { Excerpt, ImportReply } from "../../core/api/imports.ts";
import type {
  ChainPage,
  DecisionPage,
  GateDetail,
  OutcomesReply,
  SamplePage,
  SampleSummary,
  ShardStatus,
} from "../../core/api/replies.ts";
import type { Outcome, SampleRequest } from "../../core/api/requests.ts";
import { withApprovalAsLabel } from "../../core/episodes/approvals.ts";
import type { Ledger, Range, Sample } from "../../core/episodes/selection.ts";
import type { LabelKind } from "../../core/ledger/entries.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import { send } from "../../hosts/hook/send.ts";
import { note } from "../terminal.ts";
import { type WorkerOptions, workerClient } from "../worker-options.ts";

const TIMEOUT_MS = 120_000;
/** Pauses between retries. Their sum exceeds a rate limit's longest period. */
const PAUSES_S = [1, 2, 4, 8, 16, 32];
/** Enough for `dev` to reload, as it does after an edit or a calibration. */
const FIRST_PAUSES = 3;

/** `fetch` copies each page several times, and over a long read that garbage is a third of the memory. */
const sendForPages: typeof send = (url, init) =>
  send(url, { ...init, headers: { ...init.headers, "accept-encoding": "gzip" } });

export interface ReadingOptions {
  /**
   * Whether to fetch transcripts with a range's decisions, which can make them far larger. Samples always have them.
   */
  transcripts?: boolean;
  approvalsAsLabels?: boolean;
}

/** One gate's ledger in a running worker. */
export class RemoteLedger implements Ledger {
  readonly gate: string;
  readonly #client: Client;
  readonly #path: string;
  readonly #transcripts: boolean;
  readonly #read: (record: DecisionRecord) => DecisionRecord;
  #answered = false;

  constructor(gate: string, options: WorkerOptions & ReadingOptions) {
    this.#transcripts = options.transcripts === true;
    this.#read = options.approvalsAsLabels ? withApprovalAsLabel : (record) => record;
    this.gate = gate;
    this.#client = workerClient(options, TIMEOUT_MS, sendForPages);
    this.#path = `/gates/${encodeURIComponent(gate)}`;
  }

  status(): Promise<GateDetail> {
    return this.#get(`/admin${this.#path}`, { minutes: 1 });
  }

  /** Oldest first, up to the newest that there is now, so that it ends however fast checks arrive. */
  async *decisions(filter: Range & { stage?: 2; label?: LabelKind }): AsyncGenerator<DecisionRecord> {
    const until = filter.until ?? (await this.end());
    yield* this.#pages({ ...filter, until, order: "oldest", limit: 1000 });
  }

  newestFirst(range: Range): AsyncGenerator<DecisionRecord> {
    return this.#pages({ ...range, limit: 1000 });
  }

  /** Just after the newest decision, by the worker's clock. */
  async end(): Promise<string> {
    for await (const { at } of this.#pages({ limit: 1 })) return new Date(Date.parse(at) + 1).toISOString();
    return new Date(0).toISOString();
  }

  async shards(): Promise<ShardStatus[]> {
    return (await this.#get<{ shards: ShardStatus[] }>(`/admin${this.#path}/ledger`)).shards;
  }

  entriesAfter(shard: string, after: number): Promise<ChainPage> {
    return this.#get(`/admin${this.#path}/ledger/${shard}`, { after });
  }

  draw(request: SampleRequest): Promise<SampleSummary> {
    return this.#client.request("POST", `/admin${this.#path}/samples`, request);
  }

  /** Newest first. */
  async samples(): Promise<SampleSummary[]> {
    return (await this.#get<{ samples: SampleSummary[] }>(`${this.#path}/samples`)).samples;
  }

  async sample(id: string): Promise<Sample> {
    const all: DecisionRecord[] = [];
    for (let offset = 0, lost = 0; ; ) {
      const path = `${this.#path}/samples/${encodeURIComponent(id)}`;
      const { decisions, pruned, next, ...summary } = await this.#get<SamplePage>(path, { offset });
      all.push(...decisions.map(this.#read));
      lost += pruned.length;
      if (next === null) return { summary, decisions: all, pruned: lost };
      offset = next;
    }
  }

  import(conversations: Excerpt[]): Promise<ImportReply> {
    return this.#withRetries(() => this.#client.request("POST", `/admin${this.#path}/imports`, { conversations }));
  }

  /** The reply lists any outcomes that the worker refused. It records the rest. */
  async label(outcomes: Outcome[]): Promise<OutcomesReply> {
    try {
      return await this.#withRetries(() => this.#client.outcomes(outcomes));
    } catch (error) {
      if (error instanceof GateError && error.code === "OutcomesRefused") return error.body as OutcomesReply;
      throw error;
    }
  }

  async *#pages(query: object): AsyncGenerator<DecisionRecord> {
    let cursor: string | undefined;
    const transcripts = this.#transcripts;
    do {
      const page: DecisionPage = await this.#get(`/admin${this.#path}/decisions`, { ...query, cursor, transcripts });
      yield* page.decisions.map(this.#read);
      cursor = page.next ?? undefined;
    } while (cursor !== undefined);
  }

  #get<Reply>(path: string, query: object = {}): Promise<Reply> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    return this.#withRetries(() => this.#client.request<Reply>("GET", `${path}?${new URLSearchParams(given)}`));
  }

  /**
   * Retries for longer once the worker has answered: a long read should survive an outage, but a wrong address fail
   * soon.
   */
  async #withRetries<Reply>(send: () => Promise<Reply>): Promise<Reply> {
    for (let tries = 0; ; tries++) {
      try {
        const reply = await send();
        this.#answered = true;
        return reply;
      } catch (error) {
        const pause = PAUSES_S[tries];
        const passing =
          error instanceof GateError &&
          (error.code === "RateLimited" || (error.isOutage && (this.#answered || tries < FIRST_PAUSES)));
        if (!passing || pause === undefined) throw error;
        note(`${error.message}. Trying again in ${pause} s.`);
        await sleep(1000 * pause);
      }
    }
  }
}
