import { regionOfShard } from "../../../core/ledger/ids.ts";
import type { Env } from "../../env.ts";
import { namespace, type StubMaker } from "../../storage/reach.ts";
import type { Place } from "../protocol.ts";

export function shardAt(env: Env, { gate, shard }: Place): StubMaker {
  // The region may be outside the jurisdiction. With no hint, the shard is created as near its first caller as allowed.
  const hint = env.MARGINGATE_JURISDICTION ? undefined : { locationHint: regionOfShard(shard) };
  return (retry) => namespace(env, "LEDGER").getByName(`${gate}/${shard}`, { ...hint, retry });
}
