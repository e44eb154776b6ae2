export const REGIONS = ["wnam", "enam", "sam", "weur", "eeur", "apac", "oc", "afr", "me"] as const;
export type Region = (typeof REGIONS)[number];
export const MAX_SHARDS_PER_REGION = 32;

/** The parts of a decision's id. They locate its row, so the ledger needs no index. */
export interface DecisionAddress {
  gate: string;
  /** A region and a number, such as `weur-0`. */
  shard: string;
  /** 0 for a decision that could not be recorded; −1 if only `late` says where it is. */
  seq: number;
  /** For a decision that was answered before it was written: its batch, a hyphen, and its position there. */
  late?: string;
  nonce: string;
}

export function formatDecisionId({ gate, shard, seq, late, nonce }: DecisionAddress): string {
  return `${gate}.${shard}.${late ?? seq}.${nonce}`;
}

const SHARD = new RegExp(`^(${REGIONS.join("|")})-(0|[1-9]\\d?)$`);

export function regionOfShard(shard: string): Region | undefined {
  const [, region, number] = SHARD.exec(shard) ?? [];
  return Number(number) < MAX_SHARDS_PER_REGION ? (region as Region) : undefined;
}

/** Holds a gate's imported decisions, and no others. */
export const IMPORT_SHARD = "imported";

export function isShard(name: string): boolean {
  return name === IMPORT_SHARD || regionOfShard(name) !== undefined;
}

const DECISION_ID = /^(.+)\.([^.]+)\.(?:(0|[1-9]\d{0,14})|([0-9a-f]{24}-(?:0|[1-9]\d{0,5})))\.([0-9a-f]{32})$/;

export function parseDecisionId(id: string): DecisionAddress | undefined {
  const [, gate, shard, seq, late, nonce] = DECISION_ID.exec(id) ?? [];
  if (!gate || !shard || !nonce || !isShard(shard)) return undefined;
  return late ? { gate, shard, seq: -1, late, nonce } : { gate, shard, seq: Number(seq), nonce };
}

const TIME_DIGITS = 12;

/** The prefix of the ids of batches begun at `time`. It makes the ids sort by time. */
export function batchPrefix(time: number): string {
  return Math.floor(time).toString(16).padStart(TIME_DIGITS, "0");
}

export function newBatchId(time: number): string {
  return batchPrefix(time) + newNonce().slice(-12);
}

export function parseLate(late: string): { batch: string; begunAt: number; position: number } {
  const [batch = "", position] = late.split("-");
  return { batch, begunAt: Number.parseInt(batch.slice(0, TIME_DIGITS), 16), position: Number(position) };
}

/** 122 random bits, in hex. */
export function newNonce(): string {
  return crypto.randomUUID().replaceAll("-", "");
}
