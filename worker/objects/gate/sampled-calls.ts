import type { HarmInPeriod, MeasuredHarm } from "../../../core/api/replies.ts";
import { cached } from "../../../core/calibrate/cached.ts";
import type { Bound } from "../../../core/decide/types.ts";
import { LONGEST_OBSERVATION } from "../../../core/drift/betting.ts";
import { type Harm, measureHarm, type TaskHarm } from "../../../core/drift/harm.ts";
import { isLabelled } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";
import type { PlacedLabel, SampledCall } from "../protocol.ts";

/** Totals the calls in `rows` by task, and within a task by `place`. A call that is in two samples counts once. */
const summed = (rows: string, place = "0") => `
  SELECT doer, min(at) AS first, max(at) AS last, count(*) AS calls, sum(certified) AS certified, sum(harmed) AS unsafe,
    sum(unknown AND NOT harmed) AS unlabelled, sum(certified AND harmed) AS unsafeCertified,
    sum(certified AND unknown AND NOT harmed) AS unlabelledCertified,
    sum(exempt IS 0 AND NOT harmed AND would_harm IS 1) AS stoppedUnsafe,
    sum(exempt IS 0 AND NOT harmed AND NOT certified AND would_harm IS NULL) AS stoppedUnlabelled,
    sum(exempt IS NULL) AS fromOlderSamples
  FROM (
    SELECT doer, task, min(at) AS at, max(certified NOT NULL) AS certified, max(unsafe IS 1 OR probe_unsafe IS 1) AS harmed,
      (max(certified NOT NULL) AND count(unsafe) = 0) OR max(probe_unsafe IS NULL) AS unknown,
      min(exempt) AS exempt, max(would_harm) AS would_harm, ${place} AS place
    FROM ${rows} GROUP BY doer, call)
  GROUP BY doer, task, place`;

// A sample counts for a doer only once it has a label, since until then nobody is reviewing it.
const BY_TASK = `
  WITH reviewed AS (
    SELECT sample, doer, rank() OVER (PARTITION BY doer ORDER BY (SELECT seq FROM samples WHERE id = sample) DESC) AS age
    FROM sampled WHERE watch = ?1 AND labelled GROUP BY sample, doer)
  ${summed("sampled JOIN reviewed USING (sample, doer) WHERE watch = ?1 AND age <= ?2")}`;

// A single report of harm does not make a sample count as reviewed.
const MEASURED_AT = `SELECT max(last) AS at FROM (
  SELECT max(at) AS last FROM sampled WHERE watch = ? AND doer = ? GROUP BY sample
  HAVING max(labelled) AND 2 * count(unsafe) >= count(certified))`;

// Long tasks are split into several observations, unless the limit is per task.
const OBSERVATIONS = summed(
  "sampled INDEXED BY sampled_by_ordinal WHERE watch = ?1 AND ordinal BETWEEN ?2 AND ?3 AND at >= ?4",
  `iif(?5, (row_number() OVER (PARTITION BY doer, task ORDER BY min(at)) - 1) / ${LONGEST_OBSERVATION}, 0)`,
);

/** The calls of one sample that one monitor covers. `ordinal` numbers that monitor's samples from 1. */
export interface SamplePart {
  watch: string;
  ordinal: number;
}

type TaskRow = TaskHarm & { doer: string; first: number; last: number };

export type DoerHarm = Omit<MeasuredHarm, "promised" | "abovePromise">;

/** The sampled calls that were decided under a bound, with their labels. Harm is measured on these. */
export class SampledCalls {
  /** By monitor, then by doer. */
  private readonly measured = new Map<string, Map<string, DoerHarm>>();

  constructor(private readonly db: Database) {}

  /** Call this after storing the sample. Only a sample that `isFair` to whole strata can latch an alarm. */
  add(sample: string, calls: SampledCall[], isFair: boolean): void {
    const insert = `INSERT INTO sampled (shard, seq, sample, watch, doer, task, call, at, certified, exempt, ordinal)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
    const ordinals = new Map<string, number>();
    for (const { shard, seq, watch, doer, task, call, at, certified = null, exempt } of calls) {
      const ordinal = isFair ? cached(ordinals, watch, () => this.newest(watch).ordinal + 1) : null;
      this.db.run(insert, shard, seq, sample, watch, doer, task, call, at, certified, Number(exempt), ordinal);
    }
    this.db.run("DELETE FROM sampled WHERE sample NOT IN (SELECT id FROM samples)");
    this.measured.clear();
  }

  /**
   * Stores a label, which may arrive twice or out of order. Returns the samples affected, and whether it reports harm.
   */
  label(shard: string, { of, entry, label }: PlacedLabel): (SamplePart & { harmed: number })[] {
    const update = `UPDATE sampled SET entry = ?3, unsafe = ?4 ->> certified, would_harm = ?4 ->> 0, probe_unsafe = ?5, labelled = ?6
      WHERE shard = ?1 AND seq = ?2 AND entry < ?3 RETURNING watch, ordinal, unsafe IS 1 OR probe_unsafe IS 1 AS harmed`;
    const { unsafe, probeUnsafe = false } = label;
    const said = [JSON.stringify(unsafe), probeUnsafe === null ? null : Number(probeUnsafe), Number(isLabelled(label))];
    const parts = this.db.all<SamplePart & { harmed: number }>(update, shard, of, entry, ...said);
    for (const { watch } of parts) this.measured.delete(watch);
    return parts.filter(({ ordinal }) => ordinal !== null);
  }

  /** The monitor's newest sample. The ordinal is 0 if there is none. */
  newest(watch: string): SamplePart {
    const query = "SELECT max(ordinal) AS ordinal FROM sampled WHERE watch = ? AND ordinal NOT NULL";
    return { watch, ordinal: this.db.first<SamplePart>(query, watch)?.ordinal ?? 0 };
  }

  /** The calls made since `since` in samples `first` to `last`, grouped into independent observations. */
  observations(watch: string, per: Bound["per"], [first, last]: [number, number], since: number): TaskRow[] {
    return this.db.all(OBSERVATIONS, watch, first, last, since, Number(per === "decision"));
  }

  /** By doer. */
  harm(watch: string, per: Bound["per"]): Map<string, DoerHarm> {
    let byDoer = this.measured.get(watch);
    if (!byDoer) {
      const newest = this.measure(watch, per, 1);
      byDoer = new Map();
      for (const [doer, all] of this.measure(watch, per, Number.MAX_SAFE_INTEGER)) {
        const own = newest.get(doer);
        const at = this.db.first<{ at: number | null }>(MEASURED_AT, watch, doer)?.at;
        byDoer.set(doer, {
          ...all,
          measuredAt: at ? iso(at) : null,
          newest: own && own.decisions < all.decisions ? own : null,
        });
      }
      this.measured.set(watch, byDoer);
    }
    return byDoer;
  }

  /** Measures harm on each doer's newest `samples` samples. */
  private measure(watch: string, per: Bound["per"], samples: number): Map<string, HarmInPeriod> {
    const byDoer = Map.groupBy(this.db.all<TaskRow>(BY_TASK, watch, samples), ({ doer }) => doer);
    return new Map(
      [...byDoer].map(([doer, tasks]) => {
        const from = iso(tasks.reduce((least, { first }) => Math.min(least, first), Infinity));
        const to = iso(tasks.reduce((most, { last }) => Math.max(most, last), 0));
        return [doer, { from, to, ...(measureHarm(tasks, per) as Harm) }];
      }),
    );
  }
}
