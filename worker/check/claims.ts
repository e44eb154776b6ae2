import { actionDigest } from "../../core/calls/digests.ts";
import { actionsOf, type CheckRequest } from "../../core/decide/request.ts";
import { taskOf } from "../../core/ledger/identity.ts";
import { type DecisionAddress, parseDecisionId } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import type { Token } from "../objects/approval/record.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { Follower } from "../objects/ledger/object.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { Part } from "../objects/protocol.ts";
import type { Provenance } from "./entry.ts";

/** A pass that went unused, and whose place a check takes. */
export interface Renewed {
  nonce: string;
  counted?: Part[];
}

/** What a check says of earlier decisions, held against the record. Each may be followed by one check only. */
export class Claims {
  private readonly followed = new Map<"stage" | "renewal", DecisionAddress>();

  constructor(
    private readonly env: Env,
    private readonly gate: string,
    private readonly follower: Follower,
  ) {}

  /** A check is at stage 2 only if it is the first to follow its parent, or that very check sent again with its token. */
  async stageTwo(
    request: CheckRequest,
    token: Token | undefined,
  ): Promise<Pick<Provenance, "parent" | "task"> | undefined> {
    const { parent } = request;
    const approved = token && (await approvalObject(this.env, this.gate).approvedStage(token));
    const isSentAgain =
      approved &&
      parent !== undefined &&
      approved.parent === parent &&
      approved.key === this.follower.key &&
      actionsOf(request).some((action) => actionDigest(action) === approved.actionDigest);
    if (isSentAgain) return { parent };
    const head = (await this.follow(parent, "stage"))?.head;
    return head && { parent, task: taskOf(head) ?? head.nonce };
  }

  /** Undefined if `id` is no pass of this call's, or has been renewed already. The check is then one of its own. */
  async renewal(id: string): Promise<Renewed | undefined> {
    const pass = await this.follow(id, "renewal");
    return pass && { nonce: pass.head.nonce, counted: pass.memo?.counted };
  }

  /** Lets a later check take this one's place. If it fails, that check counts as one of its own. */
  async release(as: "stage" | "renewal"): Promise<void> {
    const address = this.followed.get(as);
    if (address)
      await ledgerShard(this.env, address)
        .unfollow(address, this.follower.nonce)
        .catch(() => {});
  }

  private async follow(id: string | undefined, as: "stage" | "renewal") {
    const address = parseDecisionId(id ?? "");
    if (address?.gate !== this.gate) return undefined;
    const found = await ledgerShard(this.env, address).follow(address, this.follower, as);
    if (found) this.followed.set(as, address);
    return found ?? undefined;
  }
}
