import { sha256HexSync } from "../../../core/hash.ts";
import type { Database } from "../../storage/database.ts";

const HASHES_PER_PAGE = 500;
const PAGES = 200;

/** Recognises the last 100,000 or so texts, across restarts. A page is one row, so a batch costs about one write. */
export class Repeats {
  private readonly pages = new Map<number, number[]>();
  private readonly hashes = new Set<number>();
  private readonly changed = new Set<number>();
  private newest = -1;

  constructor(private readonly db: Database) {}

  /** Returns true the first time that it sees `text`. */
  isNew(text: string): boolean {
    if (this.newest < 0) this.load();
    const hash = Number.parseInt(sha256HexSync(text).slice(0, 13), 16);
    if (this.hashes.has(hash)) return false;
    if (this.pages.get(this.newest)?.length === HASHES_PER_PAGE) this.startPage();
    this.hashes.add(hash);
    this.pages.get(this.newest)?.push(hash);
    this.changed.add(this.newest);
    return true;
  }

  save(): void {
    for (const page of this.changed) {
      this.db.run(
        "INSERT OR REPLACE INTO repeats VALUES (?, ?)",
        page,
        Float64Array.from(this.pages.get(page) ?? []).buffer,
      );
    }
    if (this.changed.size > 0) this.db.run("DELETE FROM repeats WHERE page <= ?", this.newest - PAGES);
    this.changed.clear();
  }

  private load(): void {
    this.newest = 0;
    this.pages.set(0, []);
    for (const row of this.db.each<{ page: number; marks: ArrayBuffer }>("SELECT * FROM repeats ORDER BY page")) {
      const hashes = [...new Float64Array(row.marks)];
      this.newest = row.page;
      this.pages.set(row.page, hashes);
      for (const hash of hashes) this.hashes.add(hash);
    }
  }

  private startPage(): void {
    this.pages.set(++this.newest, []);
    for (const hash of this.pages.get(this.newest - PAGES) ?? []) this.hashes.delete(hash);
    this.pages.delete(this.newest - PAGES);
  }
}
