import type { CheckRequest } from "../../core/decide/request.ts";
import type { Region } from "../../core/ledger/ids.ts";
import type { MemoryReservation } from "../http/admission.ts";
import type { Trace } from "../http/trace.ts";
import type { Token } from "../objects/approval/record.ts";

/** An incoming check, with what is known about its sender. */
export interface Arrival {
  request: CheckRequest;
  key: string;
  /** The identity provider's id for the sender, if the sender is a person. */
  subject: string | undefined;
  token: Token | undefined;
  region: Region;
  /** The worker's address, for links in webhooks. */
  origin: string | undefined;
  trace: Trace | undefined;
  memory: MemoryReservation;
}
