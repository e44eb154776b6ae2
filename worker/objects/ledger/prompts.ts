import { LEDGER_FORMAT, type PromptHead } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import type { HeadRow } from "../protocol.ts";

export function promptEntryOf(db: Database, decision: number): HeadRow | undefined {
  return db.first("SELECT seq, at, hash, head FROM prompts JOIN entries ON seq = entry WHERE decision = ?", decision);
}

/** Only the first report is kept, so a caller can neither change an answer nor fill the ledger with reports. */
export function recordPrompt(
  db: Database,
  append: (head: string) => number,
  answer: Pick<PromptHead, "of" | "key" | "state">,
): HeadRow {
  if (!promptEntryOf(db, answer.of)) {
    const head: PromptHead = { format: LEDGER_FORMAT, kind: "prompt", ...answer };
    db.run("INSERT INTO prompts VALUES (?, ?)", answer.of, append(JSON.stringify(head)));
  }
  return promptEntryOf(db, answer.of) as HeadRow;
}
