import type { GateDetail, SampleSummary, ShardStatus } from "../../../core/api/replies.ts";
import type { Mark } from "../../../core/calls/marks.ts";
import { reachesGate } from "../../../core/controls/halts.ts";
import type { Bound, EnforcementMode } from "../../../core/decide/types.ts";
import { describeAlarm } from "../../../core/drift/alarm.ts";
import { HOST_BINDING } from "../../../core/host-settings.ts";
import { fromWire } from "../../../core/json.ts";
import type { EntryHead, PruneHead } from "../../../core/ledger/entries.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Env } from "../../env.ts";
import { log } from "../../log.ts";
import { driftLatched } from "../../notices.ts";
import { restoreAlarm } from "../../storage/alarm.ts";
import { Database } from "../../storage/database.ts";
import { checkDeadline } from "../../storage/deadline.ts";
import type { Period } from "../../storage/hourly-sums.ts";
import { WebhookOutbox } from "../../storage/webhooks.ts";
import { StoredObject } from "../host.ts";
import {
  type GateState,
  type MonitorSpec,
  modeOf,
  type Place,
  type PlacedLabel,
  type SampledCall,
  SPEC_VERSION,
  type SyncReply,
  type SyncRequest,
} from "../protocol.ts";
import { checkJurisdiction } from "../registry/jurisdiction.ts";
import { type GatePeer, type HaltList, RESTORE_HALTED, registry } from "../registry/peers.ts";
import { noteCalibration, readCalibrations } from "./calibrations.ts";
import { capMonitors, DriftMonitor, type MonitorState } from "./drift-monitor.ts";
import { HeldEntries } from "./held-entries.ts";
import { LabelledTasks } from "./labelled-tasks.ts";
import { StoredMarks } from "./marks.ts";
import { addEvent, addSample, readEvents, readSample, readSamples } from "./records.ts";
import { Repeats } from "./repeats.ts";
import { type DoerHarm, SampledCalls, type SamplePart } from "./sampled-calls.ts";
import { GATE_MIGRATIONS } from "./schema.ts";
import { advanceShard, newShard, readShard, readShards, unseenEntries } from "./shard-heads.ts";
import { readDoers, readLabelCounts, readTraffic, Tallies, type Tally } from "./tallies.ts";
import { readDecisionSums, readRunning, type Totals } from "./totals.ts";
import { type Sampler, WeeklySample } from "./weekly-sample.ts";

type Modes = Pick<GateState, "enforcement" | "doerEnforcement">;
type Counted = Omit<SyncReply, "state" | "marks">;
type KnownHalts = Pick<HaltList, "version" | "halts">;

export interface GateReport {
  state: GateState;
  monitors: Map<string, MonitorState>;
  /** By monitor, then by doer. */
  harm: Map<string, Map<string, DoerHarm>>;
  doers: Map<string, Tally>;
  /** By doer: how many decisions have a label. */
  labelled: Map<string, number>;
  totals: Totals;
  lastCalibratedAt?: number;
  shards: ShardStatus[];
}

function monitorKeyOf(head: EntryHead): string | undefined {
  return head.kind === "decision" ? head.watch : head.kind === "label" ? head.harm?.watch : undefined;
}

/** The gate object. It stores the state that shards lease: drift latches, online thresholds, modes, halts and marks. */
export class Gate extends StoredObject implements GatePeer {
  readonly #db = new Database(this.ctx.storage, GATE_MIGRATIONS);
  readonly #webhooks = new WebhookOutbox(this.#db, this.env);
  readonly #sampled = new SampledCalls(this.#db);
  readonly #marks = new StoredMarks(this.#db);
  readonly #weekly: WeeklySample;
  readonly #held = new HeldEntries(this.#db);
  #repeats = new Repeats(this.#db);
  #cachedState?: GateState;
  #isInJurisdiction = false;

  constructor(ctx: DurableObjectState, env: Env, sampler: Sampler) {
    super(ctx, env);
    this.#weekly = new WeeklySample(this.#db, this.env, this.#webhooks, sampler);
    restoreAlarm(ctx, () => this.#nextDue);
  }

  /**
   * Counts each entry once, however often it is sent. With `lastTry`, it continues even if monitor specs are missing.
   */
  async sync(request: SyncRequest, lastTry: boolean): Promise<SyncReply> {
    await this.#enrol(request.gate);
    await this.#marks.catchUp(this.env, request.gate);
    this.#marks.add(request.marks);
    if (this.#weekly.note(request)) void this.#setAlarm();
    if (this.#weekly.due <= Date.now()) void this.#drawIfDue();
    const held = this.#held.hold(request);
    if (!held && (request.entries.length > 0 || this.#held.has(request.shard))) this.#countHeld(request);
    const counted = held ? { accepted: false, held } : this.#take(request, lastTry);
    return { ...counted, state: this.#state(), marks: this.#marks.since(request.marksSeen) };
  }

  /** Returns the shards' names, so that the caller can tell them before their leases are renewed. */
  addMarks(marks: Mark[]): string[] {
    this.#marks.add(marks);
    return readShards(this.#db).map(({ shard }) => shard);
  }

  /** Restarts both tests and the online threshold. */
  reset(specs: MonitorSpec[], by: string, detail: { reason: string; doer?: string }, deadline: number): void {
    checkDeadline(deadline);
    this.#countHeld();
    this.#change(() => {
      const monitors = specs.map(({ key }) => this.#monitor(key, specs) as DriftMonitor);
      const cleared = monitors.filter(({ state }) => state.latched).map(({ spec }) => spec.stratum);
      for (const monitor of monitors) {
        monitor.reset();
        monitor.save();
      }
      addEvent(this.#db, "reset", by, { ...detail, cleared });
    });
  }

  /** False if too many doers have a mode of their own. */
  setEnforcement(mode: EnforcementMode | null, doer: string | undefined, by: string, deadline: number): boolean {
    checkDeadline(deadline);
    const modes = this.#modes();
    if (doer === undefined) modes.enforcement = mode ?? modes.enforcement;
    else if (mode === null) modes.doerEnforcement.delete(doer);
    else if (modes.doerEnforcement.set(doer, mode).size > LIMITS.doers) return false;
    this.#change(() => {
      this.#db.put("modes", modes);
      addEvent(this.#db, "enforcement", by, { mode, doer });
    });
    return true;
  }

  noteLimit(by: string, detail: { budget: string; limit: number | null; reason: string }): void {
    this.#db.transaction(() => addEvent(this.#db, "budget", by, detail));
  }

  /** Stores the halts that affect this gate, unless it already has a newer list. */
  acceptHalts(gate: string, { version, halts, acts }: HaltList): void {
    const known = this.#db.get<KnownHalts>("halts")?.version ?? -1;
    if (version <= known) return;
    this.#change(() => {
      this.#db.put("halts", { version, halts: halts.filter((halt) => reachesGate(halt, gate)) });
      for (const { kind, by, at, version: ofAct, ...detail } of acts) {
        if (ofAct > known && reachesGate(detail, gate)) addEvent(this.#db, kind, by, detail, at);
      }
    });
  }

  /** `units` says, for each monitor, whether its bound is per decision or per task. */
  async report(gate: string, units: Map<string, Bound["per"]>): Promise<GateReport> {
    await this.#enrol(gate);
    this.#countHeld();
    const monitors = new Map<string, MonitorState>();
    for (const key of units.keys()) {
      const monitor = DriftMonitor.load(this.#db, key);
      if (monitor) monitors.set(key, { ...monitor.state, outcomeLevel: monitor.outcomeLevel() });
    }
    const { totals, lastCalibratedAt } = readRunning(this.#db);
    return {
      state: this.#state(),
      monitors,
      harm: new Map([...units].map(([key, per]) => [key, this.#sampled.harm(key, per)])),
      doers: readDoers(this.#db),
      labelled: readLabelCounts(this.#db),
      totals,
      lastCalibratedAt,
      shards: this.shards(),
    };
  }

  history(minutes: number): Pick<GateDetail, "traffic" | "events" | "calibrations"> {
    this.#countHeld();
    return {
      traffic: readTraffic(this.#db, minutes),
      events: readEvents(this.#db),
      calibrations: readCalibrations(this.#db),
    };
  }

  sums(period: Period): ReturnType<typeof readDecisionSums> {
    this.#countHeld();
    return readDecisionSums(this.#db, period);
  }

  shards(): ShardStatus[] {
    this.#countHeld();
    return readShards(this.#db).map(({ askedAt: _, ...status }) => status);
  }

  keepSample(summary: SampleSummary, ids: string[], calls: SampledCall[], isFair: boolean): void {
    this.#change(() => {
      addSample(this.#db, summary, ids);
      this.#sampled.add(summary.id, calls, isFair);
      addEvent(this.#db, "sample", summary.drawnBy, { id: summary.id, count: summary.count, doer: summary.doer });
    });
  }

  /** Stores the labels that a new sample's calls already had. Later labels arrive with the shard's entries. */
  keepLabels({ gate, shard }: Place, labels: PlacedLabel[]): void {
    this.#countHeld();
    this.#change(() =>
      this.#review(
        gate,
        labels.flatMap((label) => this.#sampled.label(shard, label)),
      ),
    );
  }

  samples(): SampleSummary[] {
    return readSamples(this.#db);
  }

  sample(id: string, offset: number, limit: number): { summary: SampleSummary; ids: string[] } | undefined {
    const sample = readSample(this.#db, id);
    return sample && { summary: sample.summary, ids: sample.ids.slice(offset, offset + limit) };
  }

  override async alarm(): Promise<void> {
    await this.#webhooks.sendDue();
    await this.#drawIfDue();
  }

  get #nextDue(): number {
    return Math.min(this.#webhooks.nextDue, this.#weekly.due);
  }

  async #setAlarm(): Promise<void> {
    const due = this.#nextDue;
    if (due < Infinity) await this.ctx.storage.setAlarm(due);
  }

  async #drawIfDue(): Promise<void> {
    await this.#weekly.drawIfDue();
    await this.#setAlarm();
  }

  /** Enrols with the registry on first use and after a restore, so that even the first lease includes a global halt. */
  async #enrol(gate: string): Promise<void> {
    if (!this.#isInJurisdiction) await checkJurisdiction(this.env, this.#db, [gate]);
    this.#isInJurisdiction = true;
    const haltAt = this.env[HOST_BINDING]?.haltAt;
    const isRestored = haltAt && this.#db.get(RESTORE_HALTED) !== haltAt;
    if (isRestored || !this.#db.get("halts")) this.acceptHalts(gate, await registry(this.env).enrol(gate));
    if (isRestored) this.#db.put(RESTORE_HALTED, haltAt);
  }

  #take(request: SyncRequest, lastTry: boolean): Counted {
    const known = readShard(this.#db, request.shard);
    const record = known ?? newShard(request.shard);
    const { unseen, broken } = unseenEntries(record, request);
    // A timed-out request may arrive after a newer one. That looks like a break in the chain, but is not.
    if (broken && request.askedAt < record.askedAt) return { accepted: false };
    if (known && !broken && unseen.length === 0 && request.labelled.length === 0) return { accepted: true };

    const entries = unseen.map(({ seq, at, head }) => ({ seq, at, head: JSON.parse(head) as EntryHead }));
    const monitors = new Map<string, DriftMonitor>();
    const missingSpecs: string[] = [];
    for (const key of new Set(entries.flatMap(({ head }) => monitorKeyOf(head) ?? []))) {
      const monitor = this.#monitor(key, request.specs);
      if (monitor) monitors.set(key, monitor);
      if ((monitor ? (monitor.spec.version ?? 1) : 0) < SPEC_VERSION) missingSpecs.push(key);
    }
    if (missingSpecs.length > 0 && !lastTry) return { accepted: false, missingSpecs };

    this.#change(() => {
      const prunes = this.#count(entries, monitors);
      new LabelledTasks(this.#db).take(
        request,
        entries.map(({ head }) => head),
      );
      for (const monitor of monitors.values()) {
        monitor.settle(request.retentionDays);
        monitor.save();
        if (monitor.justLatched) this.#announce(request.gate, monitor);
      }
      const labelled = entries.flatMap(({ seq, head }) =>
        head.kind === "label" ? this.#sampled.label(request.shard, { of: head.of, entry: seq, label: head.label }) : [],
      );
      // A newer spec may add a limit that existing samples have not been tested against.
      const respecified = request.specs.map(({ key }) => ({ ...this.#sampled.newest(key), harmed: 1 }));
      this.#review(request.gate, [...labelled, ...respecified]);
      for (const spec of request.specs) {
        const first = entries.find(({ head }) => head.kind === "decision" && head.watch === spec.key);
        if (first) noteCalibration(this.#db, spec, first.at);
      }
      if (request.specs.length > 0) capMonitors(this.#db);
      advanceShard(this.#db, record, request, broken, prunes);
    });
    return { accepted: true };
  }

  /** Call this before reading or counting anything, so that buffering is never visible. */
  #countHeld(successor?: SyncRequest): void {
    this.#held.drain(successor, (request) => this.#take(request, false));
  }

  #count(entries: { at: number; head: EntryHead }[], monitors: Map<string, DriftMonitor>): PruneHead[] {
    const tallies = new Tallies();
    const prunes: PruneHead[] = [];
    for (const { at, head } of entries) {
      const monitor = monitors.get(monitorKeyOf(head) ?? "");
      if (head.kind === "decision") {
        if (head.calledAt !== undefined) continue;
        tallies.decision(head, at);
        monitor?.observe(head, at, this.#repeats);
      } else if (head.kind === "label") {
        if (head.countsFor !== undefined) tallies.labels(head.countsFor, 1);
        if (head.takenFrom !== undefined) tallies.labels(head.takenFrom, -1);
        if (head.harm) monitor?.report(head.harm, at);
      } else if (head.kind === "prompt") {
        tallies.totals.prompt(head, at);
      } else if (head.kind === "prune") {
        for (const [doer, count] of head.labels) tallies.labels(doer, -count);
        prunes.push(head);
      }
    }
    tallies.save(this.#db);
    this.#repeats.save();
    return prunes;
  }

  /** Latches the alarm if these samples, together with earlier ones, show more harm than the limit allows. */
  #review(gate: string, parts: (SamplePart & { harmed: number })[]): void {
    for (const [key, own] of Map.groupBy(parts, ({ watch }) => watch)) {
      const monitor = DriftMonitor.load(this.#db, key);
      if (!monitor) continue;
      const known = monitor.state.abovePromise;
      // A "safe" label can add evidence only against `ofUnsafe`, by showing that a stopped call was not harmful.
      const relevant = own.filter(({ harmed }) => harmed || monitor.spec.promised?.ofUnsafe);
      for (const ordinal of new Set(relevant.map((part) => part.ordinal))) monitor.review(this.#sampled, ordinal);
      if (monitor.state.abovePromise !== known) monitor.save();
      if (monitor.justLatched) this.#announce(gate, monitor);
    }
  }

  #announce(gate: string, { spec: { artefact, stratum, onLatch }, state: { latched } }: DriftMonitor): void {
    const detail = { artefact, stratum, cause: latched?.cause };
    const alarm =
      latched &&
      onLatch &&
      describeAlarm(
        gate,
        stratum,
        latched,
        { ...onLatch, threshold: fromWire(onLatch.threshold) },
        modeOf(this.#modes(), stratum),
      );
    addEvent(this.#db, "latch", null, detail);
    this.#webhooks.add(driftLatched(gate, { ...detail, ...(alarm ? {} : latched) }, alarm));
    void this.ctx.storage.setAlarm(Date.now());
    log("warn", "drift.latched", { gate, ...detail });
  }

  #monitor(key: string, specs: MonitorSpec[]): DriftMonitor | undefined {
    const spec = specs.find((candidate) => candidate.key === key);
    const stored = DriftMonitor.load(this.#db, key);
    if (!stored) return spec && new DriftMonitor(this.#db, spec);
    return spec && (spec.version ?? 1) > (stored.spec.version ?? 1) ? stored.under(spec) : stored;
  }

  #change(work: () => void): void {
    this.#cachedState = undefined;
    try {
      this.#db.transaction(work);
    } catch (error) {
      // Hashes that were rolled back would make the retry look like repeats.
      this.#repeats = new Repeats(this.#db);
      throw error;
    }
  }

  #modes(): Modes {
    return this.#db.get<Modes>("modes") ?? { enforcement: "enforce", doerEnforcement: new Map() };
  }

  #state(): GateState {
    if (!this.#cachedState) {
      const rows = this.#db.all<{ key: string; raised_by: number }>(
        "SELECT key, raised_by FROM watches WHERE raised_by NOT NULL",
      );
      const latched = new Map(rows.map(({ key, raised_by }) => [key, raised_by]));
      this.#cachedState = {
        ...this.#modes(),
        latched,
        halts: this.#db.get<KnownHalts>("halts")?.halts ?? [],
        ...new LabelledTasks(this.#db).counts(readLabelCounts(this.#db)),
      };
    }
    return this.#cachedState;
  }
}
