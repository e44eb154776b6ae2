import type { SampleSummary } from "../../../core/api/replies.ts";
import type { SampleRequest } from "../../../core/api/requests.ts";
import { messageOf } from "../../../core/errors.ts";
import { sha256HexSync } from "../../../core/hash.ts";
import type { EntryHead } from "../../../core/ledger/entries.ts";
import { IMPORT_SHARD } from "../../../core/ledger/ids.ts";
import type { Env } from "../../env.ts";
import { Problem } from "../../http/problem.ts";
import { log } from "../../log.ts";
import { sampleWaiting } from "../../notices.ts";
import type { Database } from "../../storage/database.ts";
import type { WebhookOutbox } from "../../storage/webhooks.ts";
import { DAY, iso, MINUTE } from "../../time.ts";
import type { Review, SyncRequest } from "../protocol.ts";
import { readSample } from "./records.ts";
import { readShards } from "./shard-heads.ts";

/** A storage key, so it keeps this name. */
const KEY = "standingSample";
const WEEK = 7 * DAY;
const RETRY_MS = 10 * MINUTE;
/** Half of the entries that one draw can scan. */
const MOST_ENTRIES = 1_000_000;

/** Draws and stores a sample, or returns undefined if there are no calls. It is injected to avoid an import cycle. */
export type Sampler = (
  env: Env,
  source: { gate: string; byTask: boolean; isPooled: boolean },
  request: SampleRequest,
  identity: Pick<SampleSummary, "id" | "drawnBy" | "standing">,
) => Promise<SampleSummary | undefined>;

/** The current week's sampling state. */
interface Week extends Review {
  gate: string;
  since: number;
  due: number;
  /** How many entries the shards had when the week began. */
  entries: number;
  /** The share of the week to draw from. It is halved each time that the draw is too large. */
  share: number;
}

/** Draws a sample of each week's calls for review, so that harm is measured without anyone having to remember it. */
export class WeeklySample {
  private week: Week | undefined;
  private drawing?: Promise<void>;

  constructor(
    private readonly db: Database,
    private readonly env: Env,
    private readonly webhooks: WebhookOutbox,
    private readonly sample: Sampler,
  ) {
    this.week = db.get<Week>(KEY);
  }

  get due(): number {
    return this.week?.due ?? Infinity;
  }

  /**
   * Applies the gate's review setting, and starts a week at its first decision. Returns true if `due` may be sooner.
   */
  note({ gate, shard, review, entries }: SyncRequest): boolean {
    const { week } = this;
    if (shard === IMPORT_SHARD || (week?.size === review?.size && week?.byTask === review?.byTask)) return false;
    // A shard learns of a new setting only from a check, so trust it only if it sends a decision.
    const first = entries.find(({ head }) => (JSON.parse(head) as EntryHead).kind === "decision");
    if (first) this.save(review && (week ? { ...week, ...review } : this.begin({ gate, ...review }, first.at)));
    return first !== undefined;
  }

  /** Never rejects. */
  async drawIfDue(): Promise<void> {
    const { week } = this;
    if (!week || week.due > Date.now()) return;
    this.drawing ??= this.draw(week)
      .catch((error: unknown) => {
        const isTooLarge = error instanceof Problem && error.code === "LimitExceeded";
        this.save(this.week && { ...this.week, due: Date.now() + RETRY_MS, share: week.share / (isTooLarge ? 2 : 1) });
        log("error", "sample.failed", { gate: week.gate, cause: messageOf(error) });
      })
      .catch(() => {})
      .finally(() => {
        this.drawing = undefined;
      });
    await this.drawing;
  }

  private async draw({ gate, size, byTask, since, entries, share }: Week): Promise<void> {
    const now = Date.now();
    // If the week has too many entries to scan, sample from a randomly chosen part of it.
    const span = Math.ceil((now - since) * share * Math.min(1, MOST_ENTRIES / Math.max(this.entries - entries, 1)));
    const from = since + Math.floor(Math.random() * (now - since - span));
    const request = { size, since: iso(from), until: iso(from + span), imported: false };
    // The id is deterministic, so that a restart after storing the sample does not draw a second one.
    const id = sha256HexSync(`${gate} ${since}`).slice(0, 12);
    const identity = { id, drawnBy: "margingate", standing: true } as const;
    const summary =
      readSample(this.db, id)?.summary ??
      (await this.sample(this.env, { gate, byTask, isPooled: false }, request, identity));
    if (!summary && span < now - since) throw new Error("the chosen part of the week contains no calls");
    this.db.transaction(() => {
      if (summary) this.webhooks.add(sampleWaiting(gate, summary));
      this.save(summary && this.week && this.begin(this.week, now));
    });
  }

  private get entries(): number {
    return readShards(this.db).reduce((sum, { shard, head }) => sum + (shard === IMPORT_SHARD ? 0 : head.seq), 0);
  }

  private begin(settings: Review & { gate: string }, since: number): Week {
    return { ...settings, since, due: since + WEEK, entries: this.entries, share: 1 };
  }

  private save(week: Week | undefined): void {
    if (week) this.db.put(KEY, week);
    else this.db.delete(KEY);
    this.week = week;
  }
}
