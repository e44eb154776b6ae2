import type { CheckRequest } from "../../core/decide/request.ts";
import { maskId, maskText } from "../../core/ledger/secrets.ts";
import { Problem } from "../http/problem.ts";

const MASKED_IDS = ["doer", "group", "callId", "turn"] as const;

/** Masks the ids of a check or a query in place, to match what the ledger stores. */
export function toStoredIds(named: Pick<CheckRequest, (typeof MASKED_IDS)[number]>): void {
  for (const field of MASKED_IDS) {
    const id = named[field];
    if (id !== undefined) named[field] = maskId(id);
  }
}

/** Ids are stored and compared in many places, so they are masked once, before any use. */
export function maskIds(request: CheckRequest): void {
  toStoredIds(request);
  // These cannot be masked, because they must match the names that the session was created with.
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
