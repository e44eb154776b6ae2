import { isFirstStage } from "../../core/episodes/calls.ts";
import type { Selection } from "../../core/episodes/selection.ts";
import { isLabelled } from "../../core/ledger/entries.ts";
import { callOf } from "../../core/ledger/identity.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import { count } from "../format.ts";
import type { RemoteLedger } from "./remote.ts";

const callKey = (record: DecisionRecord) => callOf(record) ?? record.id;

/** How many labelled calls are in the periods that the samples represent, and not in the samples. */
export async function countUnusedLabels(ledger: RemoteLedger, selections: Selection[]): Promise<number> {
  const unused = new Set<string>();
  for (const { ranges, records } of selections.filter(({ took }) => took.samples)) {
    for (const { since, until, doer } of ranges) {
      for (const label of ["unsafe", "safe"] as const) {
        for await (const record of ledger.decisions({ since, until, doer, label }))
          if (isFirstStage(record) && !record.resent && isLabelled(record.label)) unused.add(callKey(record));
      }
    }
    for await (const record of records()) unused.delete(callKey(record));
  }
  return unused.size;
}

export function describeUnusedLabels(calls: number): string {
  return `${count(calls, "labelled call is", "labelled calls are")} outside the sample, and went unused. --all uses every decision, and counts an unlabelled call as unsafe. Add it if your labels are a fair selection, for example if every call is labelled.`;
}
