import { sha256HexSync } from "../../../core/hash.ts";
import type { Database } from "../../storage/database.ts";

const MARKS_PER_PAGE = 500;
const PAGES = 200;

/** Recognises the last 100,000 or so marks, across restarts. A page is one row, so a batch costs about one write. */
export class Repeats {
  private readonly pages = new Map<number, number[]>();
  private readonly marks = new Set<number>();
  private readonly changed = new Set<number>();
  private newest = -1;

  constructor(private readonly db: Database) {}

  /** True the first time that it is given `text`. */
  isNew(text: string): boolean {
    if (this.newest < 0) this.load();
    const mark = Number.parseInt(sha256HexSync(text).slice(0, 13), 16);
    if (this.marks.has(mark)) return false;
    if (this.pages.get(this.newest)?.length === MARKS_PER_PAGE) this.turnPage();
    this.marks.add(mark);
    this.pages.get(this.newest)?.push(mark);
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
      const marks = [...new Float64Array(row.marks)];
      this.newest = row.page;
      this.pages.set(row.page, marks);
      for (const mark of marks) this.marks.add(mark);
    }
  }

  private turnPage(): void {
    this.pages.set(++this.newest, []);
    for (const mark of this.pages.get(this.newest - PAGES) ?? []) this.marks.delete(mark);
    this.pages.delete(this.newest - PAGES);
  }
}
