import { lastMessages, type Message, TRANSCRIPT_BYTES } from "../../../client/transcript.ts";
import type { ImportCounts } from "../../../core/api/imports.ts";
import type { DecisionBody, DecisionHead, StoredEntry } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import type { EntryTexts, HeadRow } from "../protocol.ts";
import type { Chain } from "./chain.ts";

// Imported decisions have a shard of their own. Its chain is in the order of import, and they are read in the order
// in which they were made.

export interface ImportedEntry extends EntryTexts {
  id: string;
  /** Its transcript is the last 16 KiB of its conversation's messages from `from` up to `end`. */
  from: number;
  end: number;
}

export interface ImportedConversation {
  /** As JSON. */
  messages: string;
  entries: ImportedEntry[];
}

export function importEntries(db: Database, chain: Chain, conversations: ImportedConversation[]): ImportCounts {
  const reply = { imported: 0, repeated: 0 };
  let seq = chain.tip.seq;
  chain.write((append) => {
    for (const { messages, entries } of conversations) {
      let holder: number | undefined;
      for (const { id, head, body, from, end } of entries) {
        const { calledAt }: DecisionHead = JSON.parse(head);
        const isNew = db.first("INSERT OR IGNORE INTO imports VALUES (?, ?, ?) RETURNING 1", seq + 1, calledAt, id);
        reply[isNew ? "imported" : "repeated"]++;
        if (!isNew) continue;
        const held = holder === undefined ? `,"messages":${messages}` : "";
        holder ??= seq + 1;
        const excerpt: DecisionBody["excerpt"] = { seq: holder, from, end };
        seq = append(head, `${body.slice(0, -1)},"excerpt":${JSON.stringify(excerpt)}${held}}`);
      }
    }
  });
  return reply;
}

export function containsImports(db: Database): boolean {
  return db.first("SELECT 1 FROM imports LIMIT 1") !== undefined;
}

/** The imported entries after the entry `from`, each with the time at which its call was made. */
export function* importedRows(
  db: Database,
  { since = -Number.MAX_SAFE_INTEGER, until = Number.MAX_SAFE_INTEGER }: { since?: number; until?: number },
  { from, newestFirst }: { from: number | undefined; newestFirst: boolean },
): Generator<HeadRow> {
  const [beyond, order] = newestFirst ? ["<", "DESC"] : [">", "ASC"];
  const rows = (where: string, ...values: number[]) =>
    db.each<HeadRow>(
      `SELECT seq, imports.at, head FROM imports INDEXED BY imports_by_time CROSS JOIN entries USING (seq)
       WHERE ${where} ORDER BY imports.at ${order}, imports.seq ${order}`,
      ...values,
    );
  let [low, high] = [since, until];
  if (from !== undefined) {
    const { at } = db.first<HeadRow>("SELECT at FROM imports WHERE seq = ?", from) ?? {};
    if (at === undefined) throw new Error("the imported decisions were pruned while they were being read");
    // A log with no times gives many calls the same one, and one range over both columns would scan them all again.
    if (at >= since && at < until) yield* rows(`imports.at = ? AND imports.seq ${beyond} ?`, at, from);
    [low, high] = newestFirst ? [since, Math.min(until, at)] : [Math.max(since, at + 1), until];
  }
  yield* rows("imports.at >= ? AND imports.at < ?", low, high);
}

/** Gives a function for the transcripts of imported entries. Neighbours mostly share their messages. */
export function transcriptReader(chain: Chain): (entry: StoredEntry) => Message[] | undefined {
  let last: { seq: number; messages: Message[] | undefined } | undefined;
  return ({ head, body }) => {
    const { excerpt }: Partial<DecisionBody> = head.includes('"calledAt":') ? JSON.parse(body) : {};
    if (!excerpt) return undefined;
    const { seq, from, end } = excerpt;
    if (last?.seq !== seq) last = { seq, messages: JSON.parse(chain.entry(seq)?.body ?? "{}").messages };
    return last.messages && lastMessages(last.messages.slice(from, end), TRANSCRIPT_BYTES);
  };
}
