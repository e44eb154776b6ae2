import type { ApprovalCounts } from "../../../core/api/replies.ts";
import { type Confinement, withinConfinement } from "../../http/confinement.ts";
import type { PageRequest, Scanned } from "../../merged-pages.ts";
import type { Period } from "../../storage/hourly-sums.ts";
import { type ApprovalRecord, stateOf } from "./record.ts";
import type { ApprovalStore, Listed } from "./store.ts";

export type AskedDecisions = Scanned<Omit<Listed, "record"> & { decisionId: string }>;

/** The state as a summary counts it: an approval that expired unused still counts as approved. */
function endOf(record: ApprovalRecord, now: number): keyof ApprovalCounts {
  return record.answer?.approved ? "approved" : stateOf(record, now);
}

export function decisionsAsked(
  store: ApprovalStore,
  end: keyof ApprovalCounts,
  { since, until }: Period,
  page: PageRequest,
  reader: Confinement,
): AskedDecisions {
  const now = Date.now();
  const { items, reached } = store.page(page, end === "pending", (record) => {
    const isInPeriod = record.openedAt >= since && record.openedAt < until;
    return isInPeriod && (end === "opened" || end === endOf(record, now)) && withinConfinement(reader, record);
  });
  const isPast = reached && (page.newestFirst ? reached.at < since : reached.at >= until);
  return {
    items: items.map(({ record: { decisionId }, ...item }) => ({ ...item, decisionId })),
    reached: isPast ? null : reached,
  };
}
