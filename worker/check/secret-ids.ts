import type { CheckRequest } from "../../core/decide/request.ts";
import { maskId, maskText } from "../../core/ledger/secrets.ts";
import { Problem } from "../http/problem.ts";

/** Ids are stored in many places and compared there, so they are masked once, before anything goes by them. */
export function maskIds(request: CheckRequest): void {
  for (const field of ["doer", "group", "callId", "turn"] as const) {
    const id = request[field];
    if (id !== undefined) request[field] = maskId(id);
  }
  // These must match what was given when the session was made.
  for (const field of ["session", "actor"] as const) {
    const id = request[field];
    if (id === undefined || maskText(id) === id) continue;
    throw new Problem(
      "InvalidRequest",
      `${field}: it looks like a secret, and would be stored: use another name`,
      field,
    );
  }
}
