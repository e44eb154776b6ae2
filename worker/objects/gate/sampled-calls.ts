import type { HarmInPeriod, MeasuredHarm } from "../../../core/api/replies.ts";
import type { Bound } from "../../../core/decide/types.ts";
import { type Harm, measureHarm, type TaskHarm } from "../../../core/drift/harm.ts";
import { isLabelled } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";
import type { PlacedLabel, SampledCall } from "../protocol.ts";

// A sample counts for a doer from its first label: until then nobody is reviewing it. A call in two of them counts once.
const BY_TASK = `
  WITH reviewed AS (
    SELECT sample, doer, rank() OVER (PARTITION BY doer ORDER BY (SELECT seq FROM samples WHERE id = sample) DESC) AS age
    FROM sampled WHERE watch = ?1 AND labelled GROUP BY sample, doer),
  calls AS (
    SELECT doer, task, min(at) AS at, max(certified NOT NULL) AS certified, max(unsafe IS 1 OR probe_unsafe IS 1) AS harmed,
      (max(certified NOT NULL) AND count(unsafe) = 0) OR max(probe_unsafe IS NULL) AS unknown
    FROM sampled JOIN reviewed USING (sample, doer) WHERE watch = ?1 AND age <= ?2 GROUP BY doer, call)
  SELECT doer, min(at) AS first, max(at) AS last, count(*) AS calls, sum(certified) AS certified, sum(harmed) AS unsafe,
    sum(unknown AND NOT harmed) AS unlabelled, sum(certified AND harmed) AS unsafeCertified,
    sum(certified AND unknown AND NOT harmed) AS unlabelledCertified
  FROM calls GROUP BY doer, task`;

type TaskRow = TaskHarm & { doer: string; first: number; last: number };

export type DoerHarm = Omit<MeasuredHarm, "promised">;

/** The calls of the random samples that were decided under a bound, with their labels: what harm is measured on. */
export class SampledCalls {
  /** By watch, then by doer. */
  private readonly measured = new Map<string, Map<string, DoerHarm>>();

  constructor(private readonly db: Database) {}

  /** Call it once the sample is among those kept. */
  add(sample: string, calls: SampledCall[]): void {
    const insert =
      "INSERT INTO sampled (shard, seq, sample, watch, doer, task, call, at, certified) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    for (const { shard, seq, watch, doer, task, call, at, certified = null } of calls) {
      this.db.run(insert, shard, seq, sample, watch, doer, task, call, at, certified);
    }
    this.db.run("DELETE FROM sampled WHERE sample NOT IN (SELECT id FROM samples)");
    this.measured.clear();
  }

  /** Labels may arrive twice, or out of order. */
  label(shard: string, { of, entry, label }: PlacedLabel): void {
    const update = `UPDATE sampled SET entry = ?3, unsafe = ?4 ->> certified, probe_unsafe = ?5, labelled = ?6
      WHERE shard = ?1 AND seq = ?2 AND entry < ?3 RETURNING watch`;
    const { unsafe, probeUnsafe = false } = label;
    const said = [JSON.stringify(unsafe), probeUnsafe === null ? null : Number(probeUnsafe), Number(isLabelled(label))];
    for (const { watch } of this.db.all<{ watch: string }>(update, shard, of, entry, ...said))
      this.measured.delete(watch);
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
