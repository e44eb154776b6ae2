import type { Env } from "../../env.ts";
import { idempotent, type Remote, reach } from "../../storage/reach.ts";
import type { Place } from "../protocol.ts";
import type { Shard } from "./object.ts";
import { shardAt } from "./place.ts";

const RETRIES = idempotent<Shard>(
  ...(["read", "find", "units", "labelsOf", "countAnswered", "entriesAfter", "import", "findCalls"] as const),
  ...(["appendBatch", "addMarks", "follow", "unfollow", "flush"] as const),
).set("append", "appendAgain");

export function ledgerShard(env: Env, place: Place): Remote<Shard> {
  return reach(`ledger shard ${place.shard}`, shardAt(env, place), RETRIES);
}
