// What every route but /check answers. Times are ISO 8601; over HTTP an infinite number is text.
// Types alone, so that what imports them bundles no schema.

export type * from "./replies/callers.ts";
export type { ApprovalState, ApprovalStatus } from "./replies/check.ts";
export type * from "./replies/controls.ts";
export type * from "./replies/drift.ts";
export type * from "./replies/gates.ts";
export type * from "./replies/ledger.ts";
export type * from "./replies/problems.ts";
export type * from "./replies/samples.ts";
export type * from "./replies/summary.ts";
