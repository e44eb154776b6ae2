import type { Claim } from "../../core/controls/apply.ts";

// What passes between worker, shard and approval object to count budgets and attempts.
//
// A slice is an amount that the approval object has added to an account and given to one shard. The shard debits it in
// the entries that it writes. Only what the shard then reports as left is subtracted again, so a failure can strand an
// amount for a time, and can never have one spent twice.

/** What was added to an account, and to which of its buckets. */
export type Part = [account: string, bucket: number, units: string];

/** What an entry took from a slice. Those of earlier releases name no grant. */
export type Debit = [...Part, grant?: string];

/** What a decision took to be so of its counters. */
export interface Count {
  claim: Claim;
  /** The accounts that it has been told are full. It took the others to have room. */
  full: string[];
  /** It states an `ofCertified`, which it may not if counts are holding calls back. */
  statesOfCertified: boolean;
  /** For links in webhooks. */
  origin?: string;
}

/** Why a decision does not stand as it was counted. */
export type Miscount = { full: string[]; isWithholding: boolean } | { failure: string };

/** A slice is known by its account and the request that it was granted to. */
export interface SliceName {
  grant: string;
  account: string;
}

export interface SliceRecord extends SliceName {
  units: string;
  /** Its debits come after this entry of its shard. */
  since: number;
}

export interface Leftover extends SliceName {
  left: string;
}

export interface SliceRequest {
  gate: string;
  shard: string;
  grant: string;
  since: number;
  /** Of the decisions that wait, in order. */
  counts: Count[];
  /** The accounts of which the shard would like more than those need. */
  wanted: string[];
  /** Slices that it will debit no more. */
  returned: Leftover[];
}

export interface GrantedSlice {
  part: Part;
  /** For how long after the request later decisions may debit it. At 0 it is only for those that wait. */
  termMs: number;
}

export interface Grant {
  /** By count. Null where it stands, and the slices hold what it adds. */
  miscounts: (Miscount | null)[];
  slices: GrantedSlice[];
  /** A count has held back a call that would have passed, in the last 30 days. */
  isWithholding: boolean;
}

/** A shard, as the approval object sees it. */
export interface SliceHolder {
  /** What is left of each. With `closes`, that is final. */
  leftOfSlices(slices: SliceRecord[], closes: boolean): Promise<string[]>;
}

export const sliceKey = ({ grant, account }: SliceName): string => `${grant} ${account}`;
