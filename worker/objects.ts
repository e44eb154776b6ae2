import { takeSample } from "./ledger/sample.ts";
import { Approvals } from "./objects/approval/object.ts";
import { Gate } from "./objects/gate/object.ts";
import { hosting } from "./objects/host.ts";
import { Shard } from "./objects/ledger/object.ts";
import { Registry } from "./objects/registry/object.ts";
import { REGISTRY } from "./objects/registry/peers.ts";
import { SharedSession } from "./objects/session/object.ts";

// The classes that wrangler.toml binds. The registry shares the gates' namespace, and so needs no binding of its own.

export class GateObject extends hosting((ctx, env) =>
  ctx.id.name === REGISTRY ? new Registry(ctx, env) : new Gate(ctx, env, takeSample),
) {}
export class LedgerShard extends hosting((ctx, env) => new Shard(ctx, env)) {}
export class SessionObject extends hosting((ctx, env) => new SharedSession(ctx, env)) {}
export class ApprovalObject extends hosting((ctx, env) => new Approvals(ctx, env)) {}
