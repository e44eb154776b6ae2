import type { CheckRequest } from "../../core/decide/request.ts";
import { maskId, maskText } from "../../core/ledger/secrets.ts";
import { Problem } from "../http/problem.ts";

const MASKED_IDS = ["doer", "group", "callId", "turn"] as const;

/** Changes the ids of a check, or of a search for one, to what the ledger keeps. */
export function toStoredIds(named: Pick<CheckRequest, (typeof MASKED_IDS)[number]>): void {
  for (const field of MASKED_IDS) {
    const id = named[field];
    if (id !== undefined) named[field] = maskId(id);
  }
}

/** Ids are stored in many places and compared there, so they are masked once, before anything goes by them. */
export function maskIds(request: CheckRequest): void {
  toStoredIds(request);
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
