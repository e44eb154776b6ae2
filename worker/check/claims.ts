import { actionDigest, type TokenInspection } from "../../core/decide/override.ts";
import type { CheckRequest } from "../../core/decide/request.ts";
import { actionsOf } from "../../core/decide/request.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import type { Fleet } from "../fleet.ts";
import type { Token } from "../objects/approval/record.ts";
import { approvalObject, ledgerShard } from "../storage/reach.ts";
import type { Provenance } from "./entry.ts";

// What a check says of earlier decisions, held against the record.

export async function inspectToken(env: Env, fleet: Fleet, token: Token | undefined): Promise<TokenInspection> {
  return token && fleet.has(token.gate)
    ? approvalObject(env, token.gate).inspect(token.id, token.secret)
    : "TokenInvalid";
}

/** A check is at stage 2 only if it is the first to follow its parent, or that very check sent again with its token. */
export async function claimStageTwo(
  env: Env,
  gate: string,
  request: CheckRequest,
  provenance: Provenance,
  grant: TokenInspection | undefined,
): Promise<Pick<Provenance, "parent" | "task"> | undefined> {
  const { parent } = request;
  const address = parseDecisionId(parent ?? "");
  if (address?.gate !== gate) return undefined;
  const approved =
    typeof grant === "object" &&
    grant.parent === parent &&
    grant.key === provenance.key &&
    actionsOf(request).some((action) => actionDigest(action) === grant.actionDigest);
  if (approved) return { parent };
  const task = await ledgerShard(env, address).claimParent(address, provenance);
  return task === null ? undefined : { parent, task };
}

/** After a transient refusal the second stage is sent again, and that check must be able to take its place. */
export async function releaseStageTwo(env: Env, { parent, task, nonce }: Provenance): Promise<void> {
  const address = task === undefined ? undefined : parseDecisionId(parent ?? "");
  if (address) await ledgerShard(env, address).releaseParent(address, nonce);
}
