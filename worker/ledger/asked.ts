import type { DecisionPage } from "../../core/api/replies.ts";
import type { DecisionQuery } from "../../core/api/requests.ts";
import { countedAs, ruleOf } from "../../core/ledger/counted.ts";
import { labelKind } from "../../core/ledger/entries.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { mergedPage } from "../merged-pages.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import { type Filter, MATCHED_FIELDS } from "../objects/ledger/scan.ts";
import { filterOf, readDecisions } from "./reader.ts";

/** Pages are small, because each decision is read in full, however large it is. */
const MOST_PER_PAGE = 100;

function matches(record: DecisionRecord, filter: Filter): boolean {
  const own = {
    stage: String(record.stage),
    label: labelKind(record.label),
    rule: ruleOf(record.reasonCode, record.evaluation.objections),
    action: record.subject?.name,
  };
  return (
    MATCHED_FIELDS.every((field) => filter[field] === undefined || filter[field] === record[field]) &&
    Object.entries(own).every(([field, value]) => (filter[field as keyof typeof own] ?? value) === value) &&
    (filter.countedAs === undefined || countedAs(record).includes(filter.countedAs))
  );
}

/** Lists the decisions that were sent to a person, ordered and filtered by when their approvals were opened. */
export async function pageAsked(env: Env, gate: string, query: DecisionQuery, key: Confinement): Promise<DecisionPage> {
  const { order, limit, cursor, approval = "opened", imported, ...conditions } = query;
  if (imported) return { decisions: [], next: null };
  const filter = filterOf(conditions, key);
  const period = { since: filter.since ?? 0, until: filter.until ?? Infinity };
  const asked = { cursor, limit: Math.min(limit, MOST_PER_PAGE), newestFirst: order === "newest" };
  const { items, next } = await mergedPage([gate], asked, (_, page) =>
    approvalObject(env, gate).decisionsAsked(approval, period, page, key),
  );
  const records = await readDecisions(env, gate, [...new Set(items.map(({ decisionId }) => decisionId))]);
  return { decisions: records.flatMap((record) => (record && matches(record, filter) ? record : [])), next };
}
