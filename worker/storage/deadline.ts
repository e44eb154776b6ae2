import { CALL_TIMEOUT_MS } from "./reach.ts";

// A call that timed out may still arrive, and could then overwrite its caller's next write. So the object accepts such
// a write only before a deadline, and the caller reports the failure only after that deadline.

/** The worker's clock and the object's may differ by this much. */
const SKEW_MS = 500;

export async function withDeadline<Result>(write: (deadline: number) => Promise<Result>): Promise<Result> {
  const began = Date.now();
  try {
    return await write(began + CALL_TIMEOUT_MS - SKEW_MS);
  } catch (error) {
    await scheduler.wait(CALL_TIMEOUT_MS - Math.min(Math.max(Date.now() - began, 0), CALL_TIMEOUT_MS));
    throw error;
  }
}

export function checkDeadline(deadline: number): void {
  if (Date.now() > deadline) throw new Error("the write came too late");
}
