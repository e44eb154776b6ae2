import type { Database } from "../../storage/database.ts";
import { type MonitorSpec, SPEC_VERSION } from "../protocol.ts";

const KEPT = 2000;

/** The specs of the drift monitors that this shard's entries name, stored to pass on to the gate object. */
export class Specs {
  private readonly versions = new Map<string, number>();

  constructor(private readonly db: Database) {}

  has(key: string): boolean {
    if (!this.versions.has(key)) {
      const spec = this.get(key);
      if (spec) this.versions.set(key, spec.version ?? 1);
    }
    return (this.versions.get(key) ?? 0) >= SPEC_VERSION;
  }

  get(key: string): MonitorSpec | undefined {
    return this.db.get(`spec:${key}`);
  }

  add(spec: MonitorSpec, seq: number): void {
    if (this.has(spec.key)) return;
    this.versions.delete(spec.key);
    this.db.put(`spec:${spec.key}`, spec);
    this.db.run("INSERT OR REPLACE INTO specs VALUES (?, ?)", spec.key, seq);
    // If a deleted spec is still in use, the shard asks the worker for it again.
    for (const { key } of this.db.all<MonitorSpec>(
      "SELECT key FROM specs ORDER BY added DESC LIMIT -1 OFFSET ?",
      KEPT,
    )) {
      this.db.run("DELETE FROM specs WHERE key = ?", key);
      this.db.delete(`spec:${key}`);
      this.versions.delete(key);
    }
  }
}
