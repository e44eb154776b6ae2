import type { Env } from "../../env.ts";
import { idempotent, namespace, type Remote, reach } from "../../storage/reach.ts";
import type { SharedSession } from "./object.ts";

const RETRIES = idempotent<SharedSession>("read", "commit");

export function sessionObject(env: Env, gate: string, session: string): Remote<SharedSession> {
  return reach(
    "the session",
    (retry) => namespace(env, "SESSIONS").getByName(JSON.stringify([gate, session]), { retry }),
    RETRIES,
  );
}
