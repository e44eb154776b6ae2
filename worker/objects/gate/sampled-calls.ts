import type { HarmInPeriod, MeasuredHarm } from "../../../core/api/replies.ts";
import type { Bound } from "../../../core/decide/types.ts";
import { type Harm, measureHarm, type TaskHarm } from "../../../core/drift/harm.ts";
import { isLabelled } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import { HOUR, iso } from "../../time.ts";
import type { PlacedLabel, SampledCall } from "../protocol.ts";

/** Sums up the calls in `rows` by `grouping`. A call that is in two samples counts once. */
const summed = (rows: string, grouping: string) => `
  SELECT doer, min(at) AS first, max(at) AS last, count(*) AS calls, sum(certified) AS certified, sum(harmed) AS unsafe,
    sum(unknown AND NOT harmed) AS unlabelled, sum(certified AND harmed) AS unsafeCertified,
    sum(certified AND unknown AND NOT harmed) AS unlabelledCertified,
    sum(scored AND NOT harmed AND would_harm IS 1) AS stoppedUnsafe,
    sum(scored AND NOT harmed AND NOT certified AND would_harm IS NULL) AS stoppedUnlabelled
  FROM (
    SELECT doer, task, min(at) AS at, max(certified NOT NULL) AS certified, max(unsafe IS 1 OR probe_unsafe IS 1) AS harmed,
      (max(certified NOT NULL) AND count(unsafe) = 0) OR max(probe_unsafe IS NULL) AS unknown,
      max(scored) AS scored, max(would_harm) AS would_harm
    FROM ${rows} GROUP BY doer, call)
  GROUP BY doer, ${grouping}`;

// A sample counts for a doer from its first label: until then nobody is reviewing it.
const BY_TASK = `
  WITH reviewed AS (
    SELECT sample, doer, rank() OVER (PARTITION BY doer ORDER BY ordinal DESC) AS age
    FROM sampled WHERE watch = ?1 AND labelled GROUP BY sample, doer)
  ${summed("sampled JOIN reviewed USING (sample, doer) WHERE watch = ?1 AND age <= ?2", "task")}`;

// As in the outcome test, a task that goes on for hours is new evidence in each. A limit by task keeps it whole.
const BY_TASK_HOUR = summed(
  "sampled WHERE watch = ?1 AND doer = ?2 AND ordinal BETWEEN ?3 AND ?4 AND at >= ?5",
  `task, iif(?6, at / ${HOUR}, 0)`,
);

/** One doer's part of a sample. The first that holds any of its calls under this watch has the ordinal 1. */
export interface SamplePart {
  watch: string;
  doer: string;
  ordinal: number;
}

type TaskRow = TaskHarm & { doer: string; first: number; last: number };

export type DoerHarm = Omit<MeasuredHarm, "promised" | "abovePromise">;

/** The calls of the random samples that were decided under a bound, with their labels: what harm is measured on. */
export class SampledCalls {
  /** By watch, then by doer. */
  private readonly measured = new Map<string, Map<string, DoerHarm>>();

  constructor(private readonly db: Database) {}

  /** Call it once the sample is among those kept. */
  add(sample: string, calls: SampledCall[]): void {
    const insert = `INSERT INTO sampled (shard, seq, sample, watch, doer, task, call, at, certified, scored, ordinal)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
    const ordinals = new Map(this.newest().map(({ watch, doer, ordinal }) => [`${watch}\n${doer}`, ordinal]));
    for (const { shard, seq, watch, doer, task, call, at, certified = null, scored } of calls) {
      const ordinal = (ordinals.get(`${watch}\n${doer}`) ?? 0) + 1;
      this.db.run(insert, shard, seq, sample, watch, doer, task, call, at, certified, Number(scored), ordinal);
    }
    this.db.run("DELETE FROM sampled WHERE sample NOT IN (SELECT id FROM samples)");
    this.measured.clear();
  }

  /** Labels may arrive twice, or out of order. Gives the parts of samples that the label is in. */
  label(shard: string, { of, entry, label }: PlacedLabel): SamplePart[] {
    const update = `UPDATE sampled SET entry = ?3, unsafe = ?4 ->> certified, would_harm = ?4 ->> 0, probe_unsafe = ?5, labelled = ?6
      WHERE shard = ?1 AND seq = ?2 AND entry < ?3 RETURNING watch, doer, ordinal`;
    const { unsafe, probeUnsafe = false } = label;
    const said = [JSON.stringify(unsafe), probeUnsafe === null ? null : Number(probeUnsafe), Number(isLabelled(label))];
    const parts = this.db.all<SamplePart>(update, shard, of, entry, ...said);
    for (const { watch } of parts) this.measured.delete(watch);
    return parts;
  }

  /** Each doer's last, under each watch. */
  newest(): SamplePart[] {
    return this.db.all("SELECT watch, doer, max(ordinal) AS ordinal FROM sampled GROUP BY watch, doer");
  }

  doerCount(watch: string): number {
    return this.db.all("SELECT DISTINCT doer FROM sampled WHERE watch = ?", watch).length;
  }

  /** A doer's calls from `since` on, in its samples from `first` to `last`, in groups that are independent of each other. */
  independent(
    watch: string,
    doer: string,
    per: Bound["per"],
    [first, last]: [number, number],
    since: number,
  ): TaskRow[] {
    return this.db.all(BY_TASK_HOUR, watch, doer, first, last, since, Number(per === "decision"));
  }

  /** By doer. */
  harm(watch: string, per: Bound["per"]): Map<string, DoerHarm> {
    let byDoer = this.measured.get(watch);
    if (!byDoer) {
      const newest = this.measure(watch, per, 1);
      byDoer = new Map();
      for (const [doer, all] of this.measure(watch, per, Number.MAX_SAFE_INTEGER)) {
        const own = newest.get(doer);
        byDoer.set(doer, { ...all, newest: own && own.decisions < all.decisions ? own : null });
      }
      this.measured.set(watch, byDoer);
    }
    return byDoer;
  }

  /** On each doer's newest `samples`. */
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
