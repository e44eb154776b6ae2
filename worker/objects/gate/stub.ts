import type { Env } from "../../env.ts";
import { idempotent, inHomeRegion, type Remote, reach } from "../../storage/reach.ts";
import type { Gate } from "./object.ts";

const RETRIES = idempotent<Gate>(
  "sync",
  "addMarks",
  "keepLabels",
  "report",
  "history",
  "sums",
  "shards",
  "samples",
  "sample",
);

export function gateObject(env: Env, gate: string, timeoutMs?: number): Remote<Gate> {
  return reach("the gate object", inHomeRegion(env, "GATES", gate), RETRIES, timeoutMs);
}
