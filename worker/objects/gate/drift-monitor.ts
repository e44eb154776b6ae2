import type { Latch } from "../../../core/api/replies.ts";
import { cached } from "../../../core/calibrate/cached.ts";
import { type DriftSources, explainScores, type Stretch, traceScore } from "../../../core/drift/onset.ts";
import { findExcess } from "../../../core/drift/sample-test.ts";
import {
  ALARM_LEVEL,
  evidenceLevel,
  freshEvidence,
  hasSameEvents,
  observeScore,
  type ScoreEvidence,
  tieKey,
} from "../../../core/drift/score-test.ts";
import { fromWire } from "../../../core/json.ts";
import type { DecisionHead, LabelHead } from "../../../core/ledger/entries.ts";
import {
  type CallName,
  callOf,
  groupOf,
  INFORMATIVENESS,
  informativenessOf,
  scoreSourceOf,
  taskOf,
} from "../../../core/ledger/identity.ts";
import type { Database } from "../../storage/database.ts";
import { DAY, HOUR, iso, MINUTE } from "../../time.ts";
import type { MonitorSpec } from "../protocol.ts";
import { HarmTable } from "./harm.ts";
import { OnlineThreshold } from "./online-threshold.ts";
import type { Repeats } from "./repeats.ts";
import type { SampledCalls } from "./sampled-calls.ts";

const RECENT_SCORES = 200;
const TRAIL_POINTS = 200;
const MONITORS_KEPT = 2000;
const LATE_AFTER_MS = 5 * MINUTE;

export interface MonitorState {
  /** Decisions before the last reset no longer count. */
  resetAt: number | null;
  /** Set if the outcome test restarted by itself: the time of its first decision since, or null until there is one. */
  outcomesFrom?: number | null;
  /** Set once samples have shown more harm than was promised. */
  abovePromise?: true;
  /** When hour 0 of the outcome test began. */
  origin: number | null;
  latched: Latch | null;
  raisedBy: number;
  scores: ScoreEvidence;
  /** For each of the score test's cut points, the run of scores that is building evidence. Cleared at a latch. */
  stretches?: (Stretch | null)[];
  recent: (number | string)[];
  trials: number;
  hits: number;
  /** The first hour whose stored evidence may be out of date. */
  foldFrom: number;
  /** Reports on earlier hours come too late to count. */
  oldestHour: number;
  outcomeLevel: number;
  trail: { at: string; scores: number; outcomes: number }[];
}

export function freshMonitorState(resetAt: number | null): MonitorState {
  const outcomes = { origin: null, trials: 0, hits: 0, foldFrom: 0, oldestHour: 0, outcomeLevel: 0 };
  return { resetAt, latched: null, raisedBy: 0, scores: freshEvidence(), recent: [], trail: [], ...outcomes };
}

/** The drift monitor of one stratum of one artefact, loaded for the length of one transaction. */
export class DriftMonitor {
  state: MonitorState;
  /** Set if the alarm latched since it was loaded. */
  justLatched = false;
  private readonly harm: HarmTable;
  private readonly newTrials = new Map<number, { trials: number; tasks: number; spare: number }>();
  private readonly online: OnlineThreshold;
  private reported = false;

  constructor(
    private readonly db: Database,
    readonly spec: MonitorSpec,
    state = freshMonitorState(null),
  ) {
    this.state = state;
    this.harm = new HarmTable(db, spec.key);
    this.online = new OnlineThreshold(db, spec, this.harm, state);
  }

  static load(db: Database, key: string): DriftMonitor | undefined {
    const row = db.first<{ spec: string; state: string }>("SELECT spec, state FROM watches WHERE key = ?", key);
    return row && new DriftMonitor(db, JSON.parse(row.spec), JSON.parse(row.state));
  }

  /** This monitor with a newer spec. If a test now counts other events, its old evidence is discarded. */
  under(spec: MonitorSpec): DriftMonitor {
    const state = { ...this.state };
    if (!state.latched && !hasSameEvents(spec.test, this.spec.test)) {
      Object.assign(state, { scores: { ...freshEvidence(), observed: state.scores.observed }, stretches: undefined });
    }
    if (spec.grouped !== this.spec.grouped) {
      this.harm.clear();
      Object.assign(state, { outcomesFrom: null, trials: 0, hits: 0 });
    }
    return new DriftMonitor(this.db, spec, state);
  }

  observe(head: DecisionHead, at: number, repeats: Repeats): void {
    const { state, spec } = this;
    if (head.resent !== undefined || at < (state.resetAt ?? 0) || informativenessOf(head) === INFORMATIVENESS.nothing)
      return;
    const isFirst = (use: string, unit: string | undefined) =>
      unit === undefined || repeats.isNew(`${use} ${spec.key} ${state.resetAt} ${unit}`);
    if (state.outcomesFrom === null) state.outcomesFrom = at;
    if (at >= (state.outcomesFrom ?? 0)) this.countTrial(head, at, isFirst);
    if (head.parent !== undefined || head.score === undefined) return;
    if (!isFirst("score", (spec.firstCalls ?? spec.grouped) ? taskOf(head) : callOf(head))) return;
    state.recent.push(head.score);
    const seen = { score: fromWire(head.score), tie: tieKey(spec.artefact, head.nonce) };
    const source = scoreSourceOf(head, spec.hasWorld ?? true);
    const alarmed = observeScore(spec.test, state.scores, seen.score, seen.tie, source);
    if (state.latched) return;
    state.stretches ??= [];
    traceScore(spec.test, state.scores, state.stretches, seen, { at, action: head.action, key: head.key });
    if (alarmed) this.latch("scores", explainScores(spec.test, state.scores, state.stretches));
  }

  /** Tests the samples up to number `ordinal` against the gate's limits. */
  review(sampled: SampledCalls, ordinal: number): void {
    const { state } = this;
    const { key, promised } = this.spec;
    if (!promised || state.abovePromise) return;
    const tasks = findExcess(promised, ordinal, (first) =>
      sampled.observations(key, promised.per, [first, ordinal], state.resetAt ?? 0),
    );
    if (!tasks) return;
    state.abovePromise = true;
    const since = tasks.reduce((least, task) => Math.min(least, task.first), Infinity);
    if (!state.latched) this.latch("samples", { since, count: tasks.reduce((sum, { unsafe }) => sum + unsafe, 0) });
  }

  report(harm: NonNullable<LabelHead["harm"]>, at: number): void {
    const { state } = this;
    const { decidedAt } = harm;
    if (decidedAt < (state.resetAt ?? 0) || this.hourOf(decidedAt) < state.oldestHour) return;
    if (state.outcomesFrom === null || decidedAt < (state.outcomesFrom ?? 0)) return;
    const hour = this.hourOf(decidedAt);
    const { unit, before, after } = this.harm.report(this.unitOf(harm) ?? harm.nonce, this.clusterOf(harm), hour, harm);
    if (before === after) return;
    state.hits += Number(after !== null) - Number(before !== null);
    state.foldFrom = Math.min(state.foldFrom, before ?? Infinity, after ?? Infinity);
    this.reported = true;
    if (state.latched && before === null) this.online.report(unit, hour, at - decidedAt > LATE_AFTER_MS);
    if (state.latched && after === null) this.online.takeBack(unit);
  }

  /** The outcome test's current evidence, which falls while decisions get no reports of harm. */
  outcomeLevel(): number {
    return this.harm.fold(this.spec.healthyRate, this.state.foldFrom, { keep: false }).level;
  }

  /** Ends a batch: tests its reports against all of its trials, and records the evidence level. */
  settle(retentionDays: number): void {
    const { state } = this;
    for (const [hour, counts] of this.newTrials) {
      this.harm.add(hour, counts);
      state.foldFrom = Math.min(state.foldFrom, hour);
    }
    this.online.settle();
    const now = Date.now();
    const thisHour = this.hourOf(now);
    const oldestHour = this.hourOf(now - (retentionDays + 1) * DAY);
    if (this.reported || thisHour > state.foldFrom) {
      const { peak } = this.harm.fold(this.spec.healthyRate, state.foldFrom, { keep: true });
      state.foldFrom = thisHour;
      if (peak >= ALARM_LEVEL && !state.latched) {
        const { since: hour, ...culprits } = this.harm.worstRun(this.spec.healthyRate);
        const since = Math.max((state.origin ?? 0) + hour * HOUR, state.resetAt ?? 0);
        this.latch("outcomes", { ...culprits, since }, peak);
      }
    }
    if (oldestHour >= state.oldestHour + 24) {
      this.harm.forgetBefore(oldestHour);
      state.oldestHour = oldestHour;
    }
    state.recent = state.recent.slice(-RECENT_SCORES);
    state.outcomeLevel = this.outcomeLevel();
    state.trail.push({ at: iso(Date.now()), scores: evidenceLevel(state.scores), outcomes: state.outcomeLevel });
    // Thin out the older half, to keep recent points in detail and older ones in outline.
    if (state.trail.length > TRAIL_POINTS) {
      state.trail = state.trail.filter(
        ({ at }, position) => position >= TRAIL_POINTS / 2 || position % 2 === 0 || at === state.latched?.at,
      );
    }
  }

  reset(): void {
    this.harm.clear();
    this.state = freshMonitorState(Date.now());
  }

  save(): void {
    const { spec, state } = this;
    const row = [
      spec.key,
      Date.now(),
      state.latched ? state.raisedBy : null,
      JSON.stringify(spec),
      JSON.stringify(state),
    ];
    this.db.run("INSERT OR REPLACE INTO watches VALUES (?, ?, ?, ?, ?)", ...row);
  }

  /** Every call lowers the online threshold. If the limit is `ofCertified`, only certified calls are trials. */
  private countTrial(
    head: DecisionHead,
    at: number,
    isFirst: (use: string, unit: string | undefined) => boolean,
  ): void {
    const { state, spec } = this;
    const unit = this.unitOf(head);
    const isCall = head.parent === undefined && isFirst("trial", unit);
    const isTrial = spec.ofCertified ? head.certified !== undefined && isFirst("certified", unit) : isCall;
    if (!isCall && !isTrial) return;
    const hour = Math.max(this.hourOf(at), state.oldestHour);
    const counts = cached(this.newTrials, hour, () => ({ trials: 0, tasks: 0, spare: 0 }));
    if (isCall) {
      counts.spare += this.online.decay();
      state.trials++;
    }
    if (!isTrial) return;
    counts.trials++;
    if (isFirst(`hour ${hour}`, this.clusterOf(head))) counts.tasks++;
  }

  /** The id of the call or task that counts as one trial. Undefined if the decision can have no repeats. */
  private unitOf(decision: CallName): string | undefined {
    return this.spec.grouped ? taskOf(decision) : callOf(decision);
  }

  /** The task whose trials may fail together. Undefined if the trial is independent. */
  private clusterOf(decision: CallName): string | undefined {
    return this.spec.grouped ? undefined : groupOf(decision);
  }

  private hourOf(at: number): number {
    this.state.origin ??= at - (at % HOUR);
    return Math.max(0, Math.floor((at - this.state.origin) / HOUR));
  }

  private latch(
    cause: Latch["cause"],
    { since, ...detail }: Partial<DriftSources> & Pick<Latch, "direction">,
    outcomes = this.state.outcomeLevel,
  ): void {
    const at = iso(Date.now());
    this.state.latched = { cause, at, since: since === undefined ? undefined : iso(since), ...detail };
    // The evidence may have fallen again by the end of the batch.
    this.state.trail.push({ at, scores: evidenceLevel(this.state.scores), outcomes });
    this.state.stretches = undefined;
    this.justLatched = true;
  }
}

/** Deletes the least recently used monitors. Latched ones are kept, so that a rollback finds them still latched. */
export function capMonitors(db: Database): void {
  const surplus = "SELECT key FROM watches WHERE raised_by IS NULL ORDER BY used DESC LIMIT -1 OFFSET ?";
  for (const { key } of db.all<{ key: string }>(surplus, MONITORS_KEPT)) {
    new HarmTable(db, key).clear();
    db.run("DELETE FROM watches WHERE key = ?", key);
  }
}
