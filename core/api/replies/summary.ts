import { z } from "zod";
import { reasonCode } from "./check.ts";
import { count, type Infer, named, object, text, time } from "./components.ts";

const approvalCounts = () =>
  object({
    opened: count(),
    approved: count(),
    denied: count(),
    /** Nobody answered in time. */
    expired: count().describe("Nobody answered in time."),
    pending: count(),
  });
/** Approvals that were opened in the period, by how they ended. */
export interface ApprovalCounts extends Infer<typeof approvalCounts> {}

const causeShape = () =>
  object({
    gate: text(),
    reasonCode: reasonCode(),
    /** The rule or budget, if one gave the reason. */
    rule: text().nullable().describe("The rule or budget, if one gave the reason."),
    /** Null for the rest, where there were too many names to keep apart. */
    action: text().nullable().describe("Null for the rest, where there were too many names to keep apart."),
    count: count(),
    /** What people said to these. */
    approved: count(),
    denied: count(),
  });
export interface Cause extends Infer<typeof causeShape> {}
const cause = named<Cause>("Cause", causeShape);

const waits = () => object({ meanMs: z.number(), medianMs: z.number(), p90Ms: z.number() });
export interface Waits extends Infer<typeof waits> {}

const periodCounts = () =>
  object({
    /** A probe's second stage, a renewal and a check of a call that has been put to a person are no new calls. */
    calls: count().describe("Checks, but for those that continue an earlier one."),
    /** Passes, for whatever reason. */
    ran: count(),
    /** Of those: by a person's approval, and only because the mode was `rules` or `observe`. */
    ranApproved: count(),
    ranUnenforced: count().describe("Of `ran`: those that only the mode let pass."),
    refused: count(),
    asked: count(),
    approvals: approvalCounts(),
    /** From an approval's opening to its answer; null if none was answered. The quantiles are within 10%. */
    waits: waits().nullable().describe("Until a person answered. The quantiles are within 10%."),
    /** What callers reported of their agents' own prompts. */
    prompts: object({ approved: count(), denied: count() }),
  });
export interface PeriodCounts extends Infer<typeof periodCounts> {}

const summaryShape = () =>
  object({
    /** The period that was asked for, widened to whole hours. */
    since: time().describe("The period that was asked for, widened to whole hours."),
    until: time(),
    ...periodCounts().shape,
    /** Of `asked`: the commonest 100. */
    causes: z.array(cause()).describe("Of `asked`: the commonest 100."),
    /** Of `refused`, likewise. */
    refusals: z.array(cause()).describe("Of `refused`: the commonest 100."),
    /** Rules and budgets with 20 answers or more, of which at least 95% were approvals. */
    nearlyAlwaysApproved: z.array(object({ gate: text(), rule: text(), approved: count(), denied: count() })),
    gates: z.array(
      object({
        name: text(),
        ...periodCounts().shape,
        /** Set if the period holds earlier decisions, which an earlier release did not sum or whose sums are gone. */
        countedSince: time().nullable().describe("Set if decisions of the period before this are not in the sums."),
      }),
    ),
  });
/** What happened in a period. */
export interface Summary extends Infer<typeof summaryShape> {}
export const summary = named<Summary>("Summary", summaryShape);
