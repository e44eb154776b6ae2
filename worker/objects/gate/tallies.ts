import type { DoerStatus, GateDetail } from "../../../core/api/replies.ts";
import { VERDICTS } from "../../../core/decide/step-table.ts";
import type { Verdict } from "../../../core/decide/steps.ts";
import type { DecisionHead } from "../../../core/ledger/entries.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Database } from "../../storage/database.ts";
import { DAY, iso, MINUTE } from "../../time.ts";
import { BatchTotals } from "./totals.ts";

const TRAFFIC_KEPT_MS = 7 * DAY;
const BUCKETS = 120;
const NEWEST_DOERS_KEPT = 100;

// Invented doer names must not evict a doer that is calibrated, labelled or busy. New doers get time to become one. A
// monitor's key ends in its doer, and is stored only after the first batch that names it.
const SURPLUS_DOERS = `
  SELECT doer FROM doers ORDER BY
    doer IN (SELECT substr(key, instr(key, '/') + 1) FROM (SELECT key FROM watches UNION SELECT value FROM json_each(?))) DESC,
    labels > 0 DESC,
    doer IN (SELECT doer FROM doers ORDER BY used DESC LIMIT ${NEWEST_DOERS_KEPT}) DESC,
    (SELECT sum(value) FROM json_each(verdicts)) DESC,
    used DESC
  LIMIT -1 OFFSET ${LIMITS.doers}`;

type Verdicts = Record<Verdict, number>;

/** Counts by verdict. `ranAnyway` counts the calls that passed anyway, because of the mode or an approval. */
export type Tally = Verdicts & Pick<DoerStatus, "ranAnyway">;

export function emptyTally(): Tally {
  return { CERTIFY: 0, REJECT: 0, PROBE: 0, ASK: 0, ranAnyway: { REJECT: 0, PROBE: 0, ASK: 0 } };
}

/** An earlier release stored no `ranAnyway`. */
function parseTally(stored = "{}"): Tally {
  return { ...emptyTally(), ...JSON.parse(stored) };
}

function sum(stored: string | undefined, more: Tally): Tally {
  const total = parseTally(stored);
  for (const verdict of VERDICTS) {
    total[verdict] += more[verdict];
    if (verdict !== "CERTIFY") total.ranAnyway[verdict] += more.ranAnyway[verdict];
  }
  return total;
}

/** One batch's counts, by doer, by minute and in total. */
export class Tallies {
  readonly totals = new BatchTotals();
  private readonly doers = new Map<string, { labels: number; verdicts: Tally }>();
  private readonly minutes = new Map<number, Tally>();
  private readonly monitorKeys = new Set<string>();

  decision(head: DecisionHead, at: number): void {
    const { doer, decision, verdict, watch } = head;
    if (watch !== undefined) this.monitorKeys.add(watch);
    const minute = Math.floor(at / MINUTE);
    const ofMinute = this.minutes.get(minute) ?? emptyTally();
    this.minutes.set(minute, ofMinute);
    for (const tally of [ofMinute, this.doer(doer).verdicts]) {
      tally[verdict]++;
      if (decision === "PASS" && verdict !== "CERTIFY") tally.ranAnyway[verdict]++;
    }
    this.totals.decision(head, at);
  }

  labels(doer: string, change: number): void {
    this.doer(doer).labels += change;
  }

  save(db: Database): void {
    let newDoers = false;
    for (const [doer, { labels, verdicts }] of this.doers) {
      const row = db.first<{ labels: number; verdicts: string }>("SELECT * FROM doers WHERE doer = ?", doer);
      newDoers ||= !row;
      const total = JSON.stringify(sum(row?.verdicts, verdicts));
      db.run(
        "INSERT OR REPLACE INTO doers VALUES (?, ?, ?, ?)",
        doer,
        Date.now(),
        Math.max(0, (row?.labels ?? 0) + labels),
        total,
      );
    }
    if (newDoers) db.run(`DELETE FROM doers WHERE doer IN (${SURPLUS_DOERS})`, JSON.stringify([...this.monitorKeys]));
    for (const [minute, verdicts] of this.minutes) {
      const row = db.first<{ verdicts: string }>("SELECT verdicts FROM traffic WHERE minute = ?", minute);
      db.run("INSERT OR REPLACE INTO traffic VALUES (?, ?)", minute, JSON.stringify(sum(row?.verdicts, verdicts)));
      if (!row) db.run("DELETE FROM traffic WHERE minute < ?", minute - TRAFFIC_KEPT_MS / MINUTE);
    }
    this.totals.save(db);
  }

  private doer(doer: string) {
    const tally = this.doers.get(doer) ?? { labels: 0, verdicts: emptyTally() };
    this.doers.set(doer, tally);
    return tally;
  }
}

export function readLabelCounts(db: Database): Map<string, number> {
  const rows = db.all<{ doer: string; labels: number }>("SELECT doer, labels FROM doers WHERE labels > 0");
  return new Map(rows.map(({ doer, labels }) => [doer, labels]));
}

export function readDoers(db: Database): Map<string, Tally> {
  const rows = db.all<{ doer: string; verdicts: string }>("SELECT doer, verdicts FROM doers");
  return new Map(rows.map(({ doer, verdicts }) => [doer, parseTally(verdicts)]));
}

export function readTraffic(db: Database, minutes: number): GateDetail["traffic"] {
  const stepMinutes = Math.ceil(minutes / BUCKETS);
  const last = Math.floor(Date.now() / MINUTE / stepMinutes);
  const first = last - Math.ceil(minutes / stepMinutes) + 1;
  const buckets = Array.from({ length: last - first + 1 }, emptyTally);
  const query = "SELECT * FROM traffic WHERE minute >= ?";
  for (const { minute, verdicts } of db.each<{ minute: number; verdicts: string }>(query, first * stepMinutes)) {
    const position = Math.min(Math.floor(minute / stepMinutes), last) - first;
    buckets[position] = sum(verdicts, buckets[position] as Tally);
  }
  return {
    stepMinutes,
    buckets: buckets.map((verdicts, position) => ({ at: iso((first + position) * stepMinutes * MINUTE), ...verdicts })),
  };
}
