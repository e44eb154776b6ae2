import type { ApprovalStatus } from "../core/api/replies.ts";
import type { Client } from "./client.ts";
import { GateError } from "./error.ts";

/** The shortest time between polls. A poll returns early in an outage, or when the worker has too many open. */
const PAUSE_MS = 1000;
/** How far this machine's clock may differ from the worker's, which decides when an approval expires. */
const SKEW_MS = 60_000;

function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

/**
 * Waits until an approval is answered or expires, and returns it. If `waitMs` passes first, it returns the approval
 * still pending. It keeps polling through outages.
 */
export async function awaitAnswer(
  client: Client,
  approval: ApprovalStatus,
  { waitMs = Infinity, signal }: { waitMs?: number; signal?: AbortSignal } = {},
): Promise<ApprovalStatus> {
  const deadline = Date.now() + waitMs;
  let latest = approval;
  while (latest.state === "pending" && Date.now() < deadline) {
    const began = Date.now();
    try {
      latest = await client.approval(approval.id, { wait: Math.max(0, deadline - began) / 1000, signal });
    } catch (error) {
      const isTransient = error instanceof GateError && (error.isOutage || error.code === "RateLimited");
      if (!(isTransient && began < Date.parse(latest.expiresAt) + SKEW_MS)) throw error;
    }
    if (latest.state === "pending") await sleep(Math.max(0, Math.min(began + PAUSE_MS, deadline) - Date.now()), signal);
  }
  return latest;
}
