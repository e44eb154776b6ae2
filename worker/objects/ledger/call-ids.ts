import type { CallQuery } from "../../../core/api/requests.ts";
import type { DecisionBody, DecisionHead } from "../../../core/ledger/entries.ts";
import { callOf, informativenessOf } from "../../../core/ledger/identity.ts";
import type { DecisionAddress } from "../../../core/ledger/ids.ts";
import { subjectOf } from "../../../core/ledger/records.ts";
import { type Confinement, withinConfinement } from "../../http/confinement.ts";
import type { Database } from "../../storage/database.ts";
import type { HeadRow } from "../protocol.ts";
import type { Chain } from "./chain.ts";

// Checks write no index. This index is built only when an outcome or an import looks for a call by its id.

const INDEXED = "callIdsIndexed";
const ENTRIES_PER_CALL = 5000;
/** More matching decisions than this are assumed to belong to several calls. */
const MOST_MATCHES = 500;

const ROWS = `SELECT head ->> 'callId', coalesce(head ->> 'group', ''), seq FROM entries
  WHERE seq > ? AND seq <= ? AND head ->> 'callId' NOT NULL`;

export interface CallMatch extends Pick<DecisionAddress, "seq" | "late" | "nonce"> {
  /** The same for every decision of one call. */
  call: string;
  at: number;
  passed: boolean;
  says: number;
  turn?: string;
  /** For an imported copy of a live call: the id of the live decision. */
  copyOf?: string;
}

/** Indexes the next batch of entries. Returns false if more remain. */
function catchUp(db: Database, chain: Chain): boolean {
  const done = Math.max(db.get<number>(INDEXED) ?? 0, db.least("seq", "entries") - 1);
  if (done >= chain.tip.seq) return true;
  const through = Math.min(chain.tip.seq, done + ENTRIES_PER_CALL);
  db.transaction(() => {
    db.run(`INSERT OR IGNORE INTO call_ids ${ROWS}`, done, through);
    db.put(INDEXED, through);
  });
  return through === chain.tip.seq;
}

function matchesOf(db: Database, chain: Chain, query: CallQuery, reader: Confinement): CallMatch[] | "many" {
  const { callId, group, turn, doer, name } = query;
  // Imported calls that share an id within message 3 have the turns 3.0, 3.1 and so on.
  const rows = db.all<HeadRow>(
    `SELECT seq, at, head FROM call_ids CROSS JOIN entries USING (seq)
     WHERE id = ?1 ${group === undefined ? "AND ?2 IS NULL" : "AND task = ?2"} AND (?4 IS NULL OR head ->> 'doer' = ?4)
       AND (?3 IS NULL OR head ->> 'turn' = ?3 OR (head ->> 'calledAt' NOT NULL AND instr(head ->> 'turn', ?3 || '.') = 1))
     LIMIT ${MOST_MATCHES + 1}`,
    ...[callId, group ?? null, turn ?? null, doer ?? null],
  );
  if (rows.length > MOST_MATCHES) return "many";
  return rows.flatMap(({ seq, at, head: text }) => {
    const head: DecisionHead = JSON.parse(text);
    const body = (): DecisionBody => JSON.parse(chain.entry(seq)?.body as string);
    if (!withinConfinement(reader, head) || (name !== undefined && subjectOf(head, body())?.name !== name)) return [];
    const { late, nonce, decision } = head;
    return {
      seq,
      late,
      nonce,
      at,
      call: callOf(head) as string,
      passed: decision === "PASS",
      says: informativenessOf(head),
      turn: head.turn,
      copyOf: head.calledAt === undefined ? undefined : head.resent,
    };
  });
}

/** The decisions that match each query. Returns undefined while the index is catching up, and the caller must retry. */
export function findCalls(
  db: Database,
  chain: Chain,
  queries: CallQuery[],
  reader: Confinement,
): (CallMatch[] | "many")[] | undefined {
  return catchUp(db, chain) ? queries.map((query) => matchesOf(db, chain, query, reader)) : undefined;
}

/** Call it before the entries up to `last` are deleted. */
export function forgetCallIds(db: Database, last: number): void {
  const through = Math.min(last, db.get<number>(INDEXED) ?? 0);
  db.run(`DELETE FROM call_ids WHERE (id, task, seq) IN (${ROWS})`, 0, through);
}
