import type { TokenInspection } from "../../core/decide/override.ts";
import { HOST_BINDING } from "../../core/host-settings.ts";
import { ApprovalObject } from "../objects/approval/object.ts";
import { APPROVAL_MIGRATIONS, ApprovalStore } from "../objects/approval/store.ts";
import { Database } from "../storage/database.ts";
import type { HostedEnv } from "./worker.ts";

/** A backup cannot know which of its tokens were spent after it was taken, so a restore ends them all. */
export class HostedApprovalObject extends ApprovalObject {
  readonly #records = new ApprovalStore(new Database(this.ctx.storage, APPROVAL_MIGRATIONS));

  override inspect(id: string, secret: string): TokenInspection {
    const inspected = super.inspect(id, secret);
    const { restoredAt } = (this.env as HostedEnv)[HOST_BINDING];
    if (typeof inspected === "string" || restoredAt === 0) return inspected;
    return (this.#records.get(id)?.answer?.at ?? 0) < restoredAt ? "TokenExpired" : inspected;
  }
}
