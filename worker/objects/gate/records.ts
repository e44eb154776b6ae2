import type { GateEvent, SampleSummary } from "../../../core/api/replies.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";

// A gate's event log, and the samples drawn for review.

const EVENTS_KEPT = 10_000;
const SAMPLES_KEPT = 100;

export function addEvent(
  db: Database,
  kind: GateEvent["kind"],
  by: string | null,
  detail: GateEvent["detail"],
  at = iso(Date.now()),
): void {
  const event: GateEvent = { at, kind, by, detail };
  db.run("INSERT INTO events (event) VALUES (?)", JSON.stringify(event));
  db.run("DELETE FROM events WHERE seq <= last_insert_rowid() - ?", EVENTS_KEPT);
}

export function readEvents(db: Database): GateEvent[] {
  return db.parsed("SELECT event FROM events ORDER BY seq DESC LIMIT ?", LIMITS.eventsShown);
}

export function addSample(db: Database, summary: SampleSummary, ids: string[]): void {
  db.run(
    "INSERT INTO samples (id, summary, ids) VALUES (?, ?, ?)",
    summary.id,
    JSON.stringify(summary),
    JSON.stringify(ids),
  );
  db.run("DELETE FROM samples WHERE seq <= last_insert_rowid() - ?", SAMPLES_KEPT);
}

export function readSamples(db: Database): SampleSummary[] {
  return db.parsed("SELECT summary FROM samples ORDER BY seq DESC");
}

export function readSample(db: Database, id: string): { summary: SampleSummary; ids: string[] } | undefined {
  const row = db.first<{ summary: string; ids: string }>("SELECT summary, ids FROM samples WHERE id = ?", id);
  return row && { summary: JSON.parse(row.summary), ids: JSON.parse(row.ids) };
}
