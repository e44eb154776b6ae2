import { DurableObject } from "cloudflare:workers";
import type { Outcome } from "../../core/api/requests.ts";
import { messageOf } from "../../core/errors.ts";
import type { DecisionHead, EntryHead, StoredEntry } from "../../core/ledger/entries.ts";
import { taskOf } from "../../core/ledger/identity.ts";
import type { DecisionAddress } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import { type Confinement, withinConfinement } from "../http/confinement.ts";
import { log } from "../log.ts";
import { Database } from "../storage/database.ts";
import { Chain, SHARD_MIGRATIONS } from "./chain.ts";
import { applyOutcome, type LabelResult, labelEntryOf, placedLabels } from "./labels.ts";
import { type Draft, liveFor, type PlacedLabel, type Receipt, sameLive } from "./protocol.ts";
import { prune, pruningDue } from "./prune.ts";
import {
  entriesAfter,
  type Filter,
  type Found,
  findDecisions,
  findUnits,
  type SampleUnit,
  type Scanned,
} from "./scan.ts";
import { Specs } from "./specs.ts";
import { type ShardSettings, Sync } from "./sync.ts";
import { RecordedTakes } from "./takes.ts";

const SYNC_EVERY_MS = 1000;

type Row = Pick<DecisionAddress, "seq" | "nonce">;

/** One region's part of one gate's ledger. */
export class LedgerShard extends DurableObject<Env> {
  readonly #db = new Database(this.ctx.storage, SHARD_MIGRATIONS);
  readonly #chain = new Chain(this.#db);
  readonly #specs = new Specs(this.#db);
  readonly #sync = new Sync(this.env, this.#db, this.#chain, this.#specs);
  readonly #takes = new RecordedTakes(this.#db);
  #settings = this.#db.get<ShardSettings>("settings");
  #syncScheduled = false;

  /** Records each decision that assumed the gate's present state. Throws if that state cannot be known. */
  async append(settings: ShardSettings, drafts: Draft[]): Promise<Receipt[]> {
    if (this.#settings?.retentionDays !== settings.retentionDays) {
      this.#db.put("settings", settings);
      this.#settings = settings;
    }
    let leased = this.#sync.leased(settings);
    if (!leased) {
      await this.#sync.run(settings);
      leased = this.#sync.leased(settings);
    }
    const state = leased;
    if (!state) throw new Error("the lease ran out before it arrived");
    for (const { spec } of drafts) if (spec) this.#specs.add(spec, this.#chain.tip.seq);
    this.#scheduleSync();
    return this.#chain.write((append) =>
      drafts.map((draft) => {
        const live = liveFor(state, draft);
        const needsSpec = draft.watch !== undefined && !this.#specs.has(draft.watch, draft.specVersion);
        const takeLapsed = draft.take !== undefined && this.#takes.isLapsed(draft.take);
        const knewState = sameLive(live, draft.assumed) && (!live.halt || draft.obeysHalts);
        if (needsSpec || takeLapsed || !knewState) return { live, needsSpec, takeLapsed };
        if (draft.take) this.#takes.add(draft.take);
        return append(draft.head, draft.body);
      }),
    );
  }

  /** Under a name that an older shard lacks: it would not note the takes, and they would later be given back. */
  appendWithTakes(settings: ShardSettings, drafts: Draft[]): Promise<Receipt[]> {
    return this.append(settings, drafts);
  }

  settleTakes(from: number, through: number): string[] {
    return this.#takes.settle(from, through);
  }

  label(reports: (Row & { outcome: Outcome })[], key: Confinement & { name: string }): LabelResult[] {
    this.#scheduleSync();
    return this.#chain.write((append) =>
      reports.map(({ outcome, ...row }) => {
        const found = this.#decision(row);
        if (!found || !withinConfinement(key, found.decision)) return "unknown";
        return applyOutcome(this.#db, append, found, outcome, key.name);
      }),
    );
  }

  /** Lets one check follow a decision that named a probe. Gives the parent's unit of sampling, or null if it may not. */
  claimParent(parent: Row, child: Pick<DecisionHead, "nonce" | "key" | "doer">): string | null {
    const head = this.#decision(parent)?.decision;
    if (head?.probe === undefined || head.key !== child.key || head.doer !== child.doer) return null;
    this.#db.run("INSERT OR IGNORE INTO children VALUES (?, ?)", parent.seq, child.nonce);
    const claimed = this.#db.first<Row>("SELECT nonce FROM children WHERE parent = ?", parent.seq);
    return claimed?.nonce === child.nonce ? (taskOf(head) ?? head.nonce) : null;
  }

  releaseParent(parent: Row, child: string): void {
    this.#db.run("DELETE FROM children WHERE parent = ? AND nonce = ?", parent.seq, child);
  }

  read(rows: Row[]): (Found | null)[] {
    return rows.map((row) => {
      const entry = this.#decision(row) && this.#chain.entry(row.seq);
      return entry ? { entry, label: labelEntryOf(this.#db, row.seq) } : null;
    });
  }

  find(filter: Filter, page: { from: number | undefined; newestFirst: boolean; limit: number }): Scanned<Found> {
    return findDecisions(this.#db, this.#chain, filter, page);
  }

  units(filter: Filter, from: number | undefined): Scanned<SampleUnit> {
    return findUnits(this.#db, this.#chain, filter, from);
  }

  labelsOf(decisions: number[]): PlacedLabel[] {
    return placedLabels(this.#db, decisions);
  }

  entriesAfter(seq: number): StoredEntry[] {
    return entriesAfter(this.#db, seq);
  }

  /** Brings the gate object up to date now, for a reader that should see what was just acknowledged. */
  async flush(): Promise<void> {
    // An exchange that is under way may have left before the newest entries.
    for (let round = 0; round < 2 && this.#settings && (this.#sync.behind || this.#sync.owesTasks); round++) {
      await this.#sync.run(this.#settings);
    }
  }

  override async alarm(): Promise<void> {
    const settings = this.#settings;
    this.#syncScheduled = false;
    if (!settings) return;
    const before = this.#chain.synced.seq;
    const tip = this.#chain.tip.seq;
    try {
      if (this.#sync.behind) await this.#sync.run(settings);
      prune(this.env, this.#db, this.#chain, settings);
    } catch (error) {
      // The platform gives up on an alarm that throws, and the outbox must not.
      log("error", "sync.failed", { gate: settings.gate, shard: settings.shard, cause: messageOf(error) });
    }
    const synced = this.#chain.synced.seq;
    const pruneAt = pruningDue(this.#db, settings);
    if (synced > before && synced < tip) this.#setAlarm(0);
    else if (this.#sync.behind) this.#setAlarm(SYNC_EVERY_MS);
    else if (pruneAt < Infinity && !this.#syncScheduled) {
      await this.ctx.storage.setAlarm(Math.max(pruneAt, Date.now() + SYNC_EVERY_MS));
    }
  }

  #scheduleSync(): void {
    if (!this.#syncScheduled) this.#setAlarm(SYNC_EVERY_MS);
  }

  #setAlarm(delayMs: number): void {
    this.#syncScheduled = true;
    // Like any write, it is durable before a reply leaves.
    void this.ctx.storage.setAlarm(Date.now() + delayMs);
  }

  #decision({ seq, nonce }: Row): { seq: number; at: number; decision: DecisionHead } | undefined {
    const row = this.#chain.head(seq);
    const head: EntryHead | undefined = row && JSON.parse(row.head);
    return row && head?.kind === "decision" && head.nonce === nonce ? { seq, at: row.at, decision: head } : undefined;
  }
}
