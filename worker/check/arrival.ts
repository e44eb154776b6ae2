import type { CheckRequest } from "../../core/decide/request.ts";
import type { Region } from "../../core/ledger/ids.ts";
import type { Reservation } from "../http/admission.ts";
import type { Trace } from "../http/trace.ts";
import type { Token } from "../objects/approval/record.ts";

/** A check as it came in. */
export interface Arrival {
  request: CheckRequest;
  key: string;
  /** Of the person who sends it, if it is one. */
  subject: string | undefined;
  token: Token | undefined;
  region: Region;
  /** For the link in a webhook. */
  origin: string | undefined;
  trace: Trace | undefined;
  reservation: Reservation;
}
