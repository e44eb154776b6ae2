// The reply types of every route except /check. Times are ISO 8601, and over HTTP an infinite number is a string. This
// file exports only types, so that importing it bundles no schema.

export type * from "./replies/callers.ts";
export type { ApprovalState, ApprovalStatus } from "./replies/check.ts";
export type * from "./replies/controls.ts";
export type * from "./replies/drift.ts";
export type * from "./replies/gates.ts";
export type * from "./replies/ledger.ts";
export type * from "./replies/problems.ts";
export type * from "./replies/samples.ts";
export type * from "./replies/summary.ts";
