import type { GateDetail } from "../../../core/api/replies.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";
import type { WatchSpec } from "../protocol.ts";

const CALIBRATIONS_KEPT = 200;

/** A shard sends a spec when the gate object first meets a decision under it, whose time is `at`. */
export function noteCalibration(db: Database, { artefact, stratum }: WatchSpec, at: number): void {
  db.run("INSERT OR IGNORE INTO calibrations (artefact, stratum, at) VALUES (?, ?, ?)", artefact, stratum, at);
  db.run("DELETE FROM calibrations WHERE seq <= (SELECT max(seq) FROM calibrations) - ?", CALIBRATIONS_KEPT);
}

export function readCalibrations(db: Database): GateDetail["calibrations"] {
  const query = "SELECT artefact, stratum, at FROM calibrations ORDER BY seq DESC";
  return db.all<{ artefact: string; stratum: string; at: number }>(query).map((row) => ({ ...row, at: iso(row.at) }));
}
