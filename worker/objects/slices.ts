import type { Reservation } from "../../core/controls/apply.ts";

// The messages between the worker, the shards and the approval object that count budgets and attempts.
//
// A slice is an amount that the approval object has added to an account and granted to one shard. The shard debits it
// in the entries that it writes. Only what the shard reports as unused is refunded. So a failure can tie up an amount
// for a while, but can never let it be spent twice.

/** An amount added to one bucket of an account. */
export type Part = [account: string, bucket: number, units: string];

/** The amount that one entry used of one slice. Entries from earlier releases name no grant. */
export type ReservedAmount = [...Part, grant?: string];

/** What a decision asks to reserve, and what it assumed about its accounts. */
export interface Count {
  reservation: Reservation;
  /** The accounts that the decision knows to be full. It assumed that the others have room. */
  full: string[];
  /** Whether the answer's bound includes `ofCertified`. That is not allowed while counts are blocking calls. */
  statesOfCertified: boolean;
  /** For links in webhooks. */
  origin?: string;
}

/** Why a decision's count was not accepted. */
export type Miscount = { full: string[]; isWithholding: boolean } | { failure: string };

/** A slice is identified by its account and the id of the request that it was granted to. */
export interface SliceName {
  grant: string;
  account: string;
}

export interface SliceRecord extends SliceName {
  units: string;
  /** Every entry that spends from the slice comes after this seq. */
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
  /** The counts of the waiting decisions, in order. */
  counts: Count[];
  /** The accounts for which the shard wants a slice for later decisions too. */
  wanted: string[];
  /** Slices that the shard has finished with. */
  returned: Leftover[];
}

export interface GrantedSlice {
  part: Part;
  /** How long after the request later decisions may debit the slice. At 0, only the waiting decisions may. */
  termMs: number;
}

export interface Grant {
  /** One for each count. Null means that the count was accepted, and that the slices cover it. */
  miscounts: (Miscount | null)[];
  slices: GrantedSlice[];
  /** True if, in the last 30 days, a count has blocked a call that would otherwise have passed. */
  isWithholding: boolean;
}

/** A shard, as the approval object sees it. */
export interface SliceHolder {
  /** The unspent amount of each slice. With `closes`, the shard stops spending from them. */
  leftOfSlices(slices: SliceRecord[], closes: boolean): Promise<string[]>;
}

export const sliceKey = ({ grant, account }: SliceName): string => `${grant} ${account}`;
