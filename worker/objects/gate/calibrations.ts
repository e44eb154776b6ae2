import type { GateDetail } from "../../../core/api/replies.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";
import type { MonitorSpec } from "../protocol.ts";

const CALIBRATIONS_KEPT = 200;

/** Records when a calibration was first used. A shard sends its spec with the first such decision, made at `at`. */
export function noteCalibration(db: Database, { artefact, stratum }: MonitorSpec, at: number): void {
  db.run("INSERT OR IGNORE INTO calibrations (artefact, stratum, at) VALUES (?, ?, ?)", artefact, stratum, at);
  db.run("DELETE FROM calibrations WHERE seq <= (SELECT max(seq) FROM calibrations) - ?", CALIBRATIONS_KEPT);
}

export function readCalibrations(db: Database): GateDetail["calibrations"] {
  const query = "SELECT artefact, stratum, at FROM calibrations ORDER BY seq DESC";
  return db.all<{ artefact: string; stratum: string; at: number }>(query).map((row) => ({ ...row, at: iso(row.at) }));
}
