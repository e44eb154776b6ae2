import { regionOfShard } from "../../../core/ledger/ids.ts";
import type { Env } from "../../env.ts";
import { idempotent, namespace, type Remote, reach } from "../../storage/reach.ts";
import type { Place } from "../protocol.ts";
import type { Shard } from "./object.ts";

const RETRIES = idempotent<Shard>(
  ...(["appendBatch", "addMarks", "follow", "unfollow", "settleTakes", "flush"] as const),
  ...(["read", "find", "units", "labelsOf", "countAnswered", "entriesAfter", "import", "findCalls"] as const),
).set("append", "appendAgain");

export function ledgerShard(env: Env, { gate, shard }: Place): Remote<Shard> {
  // A region may lie outside the jurisdiction. With no hint, a shard is made as near its first agent as it may be.
  const hint = env.MARGINGATE_JURISDICTION ? undefined : { locationHint: regionOfShard(shard) };
  return reach(
    `ledger shard ${shard}`,
    (retry) => namespace(env, "LEDGER").getByName(`${gate}/${shard}`, { ...hint, retry }),
    RETRIES,
  );
}
