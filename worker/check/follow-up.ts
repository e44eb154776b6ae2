import { actionDigest } from "../../core/calls/digests.ts";
import { actionsOf, type CheckRequest } from "../../core/decide/request.ts";
import type { DecisionHead } from "../../core/ledger/entries.ts";
import { type DecisionAddress, parseDecisionId } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import type { Token } from "../objects/approval/record.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { Follower } from "../objects/ledger/object.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import { sessionObject } from "../objects/session/stub.ts";

/** `firstContext` is the digest of the first stage's context. */
type SecondStage = Pick<DecisionHead, "parent"> & { firstContext?: string };

/** Verifies a check's `parent` and `renews` against the ledger. Only one check may follow each decision. */
export class FollowUp {
  private parent?: DecisionAddress;
  private renewed?: DecisionHead;

  constructor(
    private readonly env: Env,
    private readonly gate: string,
    private readonly follower: Follower,
  ) {}

  /** A check is stage 2 only if it is the first to follow its parent, or renews or resends that first check. */
  async stageTwo(request: CheckRequest, token: Token | undefined): Promise<SecondStage | undefined> {
    const { parent } = request;
    if (parent !== undefined && parent === this.renewed?.parent) return this.again(parent);
    const approved = token && (await approvalObject(this.env, this.gate).approvedStage(token));
    const isSentAgain =
      approved &&
      parent !== undefined &&
      approved.parent === parent &&
      approved.key === this.follower.key &&
      actionsOf(request).some((action) => actionDigest(action) === approved.actionDigest);
    if (isSentAgain) return this.again(parent);
    const { head, memo, address } = (await this.follow(parent, "stage")) ?? {};
    this.parent = address;
    return head && { parent, firstContext: memo?.contextDigest };
  }

  /**
   * Releases what an unused pass reserved. Returns undefined if `id` is not this call's pass, or was already renewed.
   */
  async renewal(id: string, movesSession: boolean): Promise<DecisionHead | undefined> {
    const { head, memo } = (await this.follow(id, "renewal")) ?? {};
    if (!head) return undefined;
    this.renewed = head;
    if (movesSession && head.session !== undefined)
      await sessionObject(this.env, this.gate, head.session).release(head.nonce);
    if (memo?.counted || memo?.spent) await approvalObject(this.env, this.gate).takeBack(head.nonce, memo);
    return head;
  }

  /** Lets a later check be the second stage. If this fails, that check is treated as a first stage. */
  async releaseStage(): Promise<void> {
    if (!this.parent) return;
    const shard = ledgerShard(this.env, this.parent);
    await shard.unfollow(this.parent, this.follower.nonce).catch(() => {});
  }

  private async again(parent: string): Promise<SecondStage> {
    const address = parseDecisionId(parent) as DecisionAddress;
    const [found] = await ledgerShard(this.env, address).read([address]);
    return { parent, firstContext: found?.memo?.contextDigest };
  }

  private async follow(id: string | undefined, as: "stage" | "renewal") {
    const address = parseDecisionId(id ?? "");
    if (address?.gate !== this.gate) return undefined;
    const found = await ledgerShard(this.env, address).follow(address, this.follower, as);
    return found ? { ...found, address } : undefined;
  }
}
