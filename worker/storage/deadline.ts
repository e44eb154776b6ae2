import { CALL_TIMEOUT_MS } from "./reach.ts";

// A call that failed may yet arrive, and a write that sets a state would then undo its caller's next one. So the object
// takes such a write only until a deadline, and the caller hears of the failure only after that.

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
