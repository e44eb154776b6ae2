import { messageOf } from "../../../core/errors.ts";
import type { Env } from "../../env.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { ledgerShard } from "../ledger/stub.ts";
import type { Part, Place, Take } from "../protocol.ts";
import type { Accounts } from "./accounts.ts";

/** Longer than a check waits for the ledger. One that is slower still is told to take again. */
export const SETTLE_AFTER_MS = 5000;
const SETTLED_AT_ONCE = 10_000;
const FENCE = "fence";

/**
 * What checks have taken, until the ledger shows whether they were recorded. A check that fails gives its take back
 * itself; this is for one that died, or could not say so.
 */
export class Takes {
  /** Shards may have been told to refuse every ticket up to this. */
  private fence: number;
  private settledAt = 0;

  constructor(
    private readonly env: Env,
    private readonly db: Database,
    private readonly accounts: Accounts,
  ) {
    this.fence = db.get<number>(FENCE) ?? 0;
  }

  add(nonce: string, { gate, shard }: Place, parts: Part[], now: number): Take {
    const ticket = Math.max(now, this.fence + 1);
    this.db.run("INSERT INTO takes VALUES (?, ?, ?, ?, ?)", nonce, ticket, gate, shard, JSON.stringify(parts));
    return { nonce, ticket };
  }

  /** Call it within a transaction. */
  giveBack(nonce: string): void {
    const parts = this.db.parsed<Part[]>("DELETE FROM takes WHERE nonce = ? RETURNING parts", nonce).flat();
    for (const part of parts) this.accounts.subtract(part);
  }

  get nextDue(): number {
    // The pause lets takes be settled in lots, and spares a shard that is down.
    return Math.max(this.db.least("ticket", "takes") + SETTLE_AFTER_MS, this.settledAt + SETTLE_AFTER_MS / 2);
  }

  async settleDue(): Promise<void> {
    const now = Date.now();
    const query = "SELECT DISTINCT gate, shard FROM takes WHERE ticket <= ?";
    const places = this.db.all<Place>(query, now - SETTLE_AFTER_MS);
    if (places.length === 0) return;
    this.settledAt = now;
    this.fence = Math.max(this.fence, now - SETTLE_AFTER_MS);
    this.db.put(FENCE, this.fence);
    const failed = (place: Place) => (error: unknown) =>
      log("error", "takes.unsettled", { ...place, cause: messageOf(error) });
    await Promise.all(places.map((place) => this.settle(place).catch(failed(place))));
  }

  private async settle(place: Place): Promise<void> {
    const span = `SELECT min(ticket) AS "from", max(ticket) AS through
      FROM (SELECT ticket FROM takes WHERE shard = ? AND ticket <= ? ORDER BY ticket LIMIT ${SETTLED_AT_ONCE})`;
    const { from, through } = this.db.first(span, place.shard, this.fence) as { from: number; through: number };
    // From its answer on, the shard refuses these tickets. So a take that it has not recorded never becomes a PASS.
    const recorded = new Set(await ledgerShard(this.env, place).settleTakes(from, through));
    const due = "FROM takes WHERE shard = ? AND ticket <= ?";
    this.db.transaction(() => {
      for (const { nonce } of this.db.all<Take>(`SELECT nonce ${due}`, place.shard, through)) {
        if (!recorded.has(nonce)) this.giveBack(nonce);
      }
      this.db.run(`DELETE ${due}`, place.shard, through);
    });
  }
}
