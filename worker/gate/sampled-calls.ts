import type { Bound } from "../../core/decide/types.ts";
import { type Harm, measureHarm, type TaskHarm } from "../../core/drift/harm.ts";
import { isLabelled } from "../../core/ledger/entries.ts";
import type { PlacedLabel, SampledCall } from "../ledger/protocol.ts";
import type { Database } from "../storage/database.ts";

// A call in two samples counts once. A sample counts for a doer from its first label: until then nobody is reviewing it.
const BY_TASK = `
  WITH reviewed AS (SELECT DISTINCT sample, doer FROM sampled WHERE watch = ?1 AND labelled),
  calls AS (
    SELECT doer, task, certified NOT NULL AS certified, (unsafe IS 1 OR probe_unsafe IS 1) AS harmed,
      ((certified NOT NULL AND unsafe IS NULL) OR probe_unsafe IS NULL) AS unknown, max(entry)
    FROM sampled JOIN reviewed USING (sample, doer) WHERE watch = ?1 GROUP BY shard, seq)
  SELECT doer, count(*) AS calls, sum(certified) AS certified, sum(harmed) AS unsafe,
    sum(unknown AND NOT harmed) AS unlabelled, sum(certified AND harmed) AS unsafeCertified,
    sum(certified AND unknown AND NOT harmed) AS unlabelledCertified
  FROM calls GROUP BY doer, task`;

/** The calls of the random samples that were decided under a bound, with their labels: what harm is measured on. */
export class SampledCalls {
  private readonly db: Database;
  /** By watch, then by doer. */
  private readonly measured = new Map<string, Map<string, Harm | null>>();

  constructor(db: Database) {
    this.db = db;
  }

  /** Call it once the sample is among those kept. */
  add(sample: string, calls: SampledCall[]): void {
    const insert =
      "INSERT INTO sampled (shard, seq, sample, watch, doer, task, certified) VALUES (?, ?, ?, ?, ?, ?, ?)";
    for (const { shard, seq, watch, doer, task, certified = null } of calls) {
      this.db.run(insert, shard, seq, sample, watch, doer, task, certified);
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
  harm(watch: string, per: Bound["per"]): Map<string, Harm | null> {
    let harm = this.measured.get(watch);
    if (!harm) {
      const byDoer = Map.groupBy(this.db.all<TaskHarm & { doer: string }>(BY_TASK, watch), ({ doer }) => doer);
      harm = new Map([...byDoer].map(([doer, tasks]) => [doer, measureHarm(tasks, per)]));
      this.measured.set(watch, harm);
    }
    return harm;
  }
}
