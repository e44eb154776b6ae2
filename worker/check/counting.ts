import {
  conditionsOf,
  controlledAnswer,
  isGranted,
  reservationOf,
  withoutOfCertified,
} from "../../core/controls/apply.ts";
import type { ControlledCheck } from "../../core/controls/control.ts";
import { isCounted } from "../../core/controls/costs.ts";
import type { CheckResponse } from "../../core/decide/types.ts";
import type { Count, Miscount } from "../objects/slices.ts";
import { StorageUnavailable } from "../storage/reach.ts";

/** One check's view of its budgets and attempts. It assumes that they have room until the shard says otherwise. */
export class Counting {
  /** The accounts that the shard reported as full, and the reservation (as JSON) that did not fit. */
  private reported?: { reservation: string; full: string[] };

  constructor(
    private readonly origin: string | undefined,
    private isWithholding: boolean,
  ) {}

  /** Applies the controls. If the result has a `count`, the answer is valid only once the shard has debited it. */
  control(check: ControlledCheck): { answer: CheckResponse; count?: Count } {
    const conditions = conditionsOf(check);
    const reservation = reservationOf(check, conditions);
    const full =
      (reservation &&
        this.reported &&
        this.reported.reservation === JSON.stringify(reservation) &&
        this.reported.full) ||
      [];
    const controlled = controlledAnswer(check, conditions, full);
    // A check that reserves nothing cannot learn whether budgets are blocking calls, so it assumes that they are.
    const mayWithhold = reservation ? this.isWithholding : isCounted(check.findings.gate);
    const answer = mayWithhold ? withoutOfCertified(controlled) : controlled;
    if (!reservation) return { answer };
    if ((answer.decision === "PASS") !== isGranted(reservation, full))
      throw new StorageUnavailable("the budgets were not counted as the check was decided");
    const statesOfCertified = answer.bound?.ofCertified !== undefined;
    return { answer, count: { reservation, full, statesOfCertified, origin: this.origin } };
  }

  learn({ reservation, full }: Count, miscount: Miscount): void {
    if ("failure" in miscount) throw new StorageUnavailable(miscount.failure);
    this.reported = { reservation: JSON.stringify(reservation), full: [...new Set([...full, ...miscount.full])] };
    this.isWithholding ||= miscount.isWithholding;
  }
}
