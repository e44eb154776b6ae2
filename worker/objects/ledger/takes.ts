import type { Database } from "../../storage/database.ts";
import type { Take } from "../protocol.ts";

const FENCE = "fence";

/** The takes from budgets and attempts whose decisions this shard has recorded, until they are settled. */
export class RecordedTakes {
  private fence: number;

  constructor(private readonly db: Database) {
    this.fence = db.get<number>(FENCE) ?? 0;
  }

  /** Such a take may have been given back. */
  isLapsed({ ticket }: Take): boolean {
    return ticket <= this.fence;
  }

  add({ ticket, nonce }: Take): void {
    this.db.run("INSERT INTO takes VALUES (?, ?)", ticket, nonce);
  }

  /** The nonces recorded with tickets up to `through`; no more will be. Those before `from` are settled already. */
  settle(from: number, through: number): string[] {
    this.fence = Math.max(this.fence, through);
    this.db.put(FENCE, this.fence);
    this.db.run("DELETE FROM takes WHERE ticket < ?", from);
    return this.db.all<Take>("SELECT nonce FROM takes WHERE ticket <= ?", through).map(({ nonce }) => nonce);
  }
}
