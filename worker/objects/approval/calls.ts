import type { OverrideError } from "../../../core/api/replies/check.ts";
import { type Call, type History, type Lookup, objectionKey, situationDigest } from "../../../core/calls/call.ts";
import type { Mark } from "../../../core/calls/marks.ts";
import { approvalToJoin, isFor, ownApproval } from "../../../core/calls/matching.ts";
import { historyId, taskLifeMs } from "../../../core/controls/accounts.ts";
import { sha256HexSync } from "../../../core/hash.ts";
import type { Database } from "../../storage/database.ts";
import { type ApprovalRecord, type AskedRecord, asked, statusOf, type Token } from "./record.ts";
import type { ApprovalStore } from "./store.ts";

export interface HistoryQuery {
  call: Call;
  lookup: Lookup;
  token?: Token;
}

/** Marks the action both with and without its options, since a repeat may spell out a default. */
export function marksOfDenial(record: ApprovalRecord, now: number): Mark[] {
  const digests = new Set([record.actionDigest, record.digests?.denial ?? record.actionDigest]);
  return [...digests].map((digest) => [historyId(record, digest), now + taskLifeMs(record), true]);
}

/** Finds the approvals and denials that apply to a call. */
export class Calls {
  constructor(
    private readonly db: Database,
    private readonly store: ApprovalStore,
  ) {}

  history({ call, lookup, token }: HistoryQuery, now: number): History {
    const [found, tokenError] = token ? this.byToken(token, call, now) : [];
    const match = found ?? (lookup === "none" ? undefined : this.find(call, lookup, now));
    const own = match === "ambiguous" || match?.state === "expired" ? undefined : match;
    const approval = own && {
      status: statusOf(own, now),
      callId: own.callId,
      approvedBy: own.answer?.by,
      seen: own.fingerprint === call.fingerprint ? own.objections.map(objectionKey) : null,
    };
    const denial = own?.state === "denied" ? { approval: approval?.status } : this.denialOf(call, own, now);
    return { approval, denial, tokenError, isAmbiguous: match === "ambiguous" };
  }

  /** Finds the call's own approval, or else one that it can join. A call with no id is identified by `decisionId`. */
  find(call: Call, lookup: Lookup, now: number, decisionId?: string): AskedRecord | "ambiguous" | undefined {
    const view = (record: ApprovalRecord) => asked(record, now);
    const own = ownApproval(this.store.withId(call, decisionId).map(view), call, lookup);
    if (own === "ambiguous" || (own && own.state !== "expired") || lookup === "none") return own;
    const joined = approvalToJoin(this.store.inGroup(call).map(view), call, lookup);
    if (typeof joined === "object" && lookup !== "retry") this.store.share(joined, call);
    return joined ?? own;
  }

  holding({ id, secret }: Token): ApprovalRecord | undefined {
    const record = this.store.get(id);
    // Comparing digests prevents a timing attack on the secret.
    return record?.secret && sha256HexSync(secret) === sha256HexSync(record.secret) ? record : undefined;
  }

  deny(record: ApprovalRecord, now: number): void {
    const situation = situationDigest(asked(record, now));
    for (const [id, expires] of marksOfDenial(record, now)) {
      this.db.run("INSERT OR REPLACE INTO denials VALUES (?, ?, ?, ?)", id, situation, expires, record.id);
    }
  }

  /** The marks of every denial, and of every approval that a call could still use. */
  marks(now: number): Mark[] {
    const denials = this.db.all<{ id: string; expires: number }>("SELECT id, expires FROM denials");
    const asks = this.store
      .all()
      .map((each): Mark => [historyId(each, each.actionDigest), each.expiresAt + taskLifeMs(each)]);
    return [...asks, ...denials.map(({ id, expires }): Mark => [id, expires, true])].filter(([, until]) => now < until);
  }

  private byToken(token: Token, call: Call, now: number): [AskedRecord?, OverrideError?] {
    const held = this.holding(token);
    if (!held) return [undefined, token.isOfAnotherGate ? "TokenMismatch" : "TokenInvalid"];
    const record = asked(held, now);
    const error = record.used ? "TokenReplayed" : record.state === "expired" ? "TokenExpired" : undefined;
    return isFor(record, call) ? [record, error] : [undefined, error ?? "TokenMismatch"];
  }

  /** A call's own approval takes precedence over a denial, unless the identical call was denied after that approval. */
  private denialOf(call: Call, own: AskedRecord | undefined, now: number): History["denial"] {
    const ids = JSON.stringify([...new Set(Object.values(call.digests))].map((digest) => historyId(call, digest)));
    // A denial stored by an earlier release has no situation.
    const query = `SELECT situation, approval FROM denials WHERE id IN (SELECT value FROM json_each(?1)) AND expires > ?2
      AND (situation IN (?3, ?4) OR ?5) ORDER BY situation = ?3 DESC, expires DESC LIMIT 1`;
    const [situation, since] = [situationDigest(call), own?.answer ? own.answer.at + taskLifeMs(call) - 1 : now];
    const others = own ? [situationDigest(own), 0] : ["", Number(call.group !== undefined)];
    const row = this.db.first<{ situation: string; approval: string }>(
      query,
      ids,
      Math.max(now, since),
      situation,
      ...others,
    );
    if (!row) return undefined;
    const denied = row.situation === situation ? this.store.get(row.approval) : undefined;
    return { approval: denied && statusOf(denied, now) };
  }
}
