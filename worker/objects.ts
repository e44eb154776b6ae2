export { ApprovalObject } from "./objects/approval/object.ts";
export { GateObject } from "./objects/gate/object.ts";
export { LedgerShard } from "./objects/ledger/object.ts";
export { SessionObject } from "./objects/session/object.ts";
