import { z } from "zod";
import { reasonCode } from "./check.ts";
import { count, type Infer, named, object, text, time } from "./components.ts";

const approvalCounts = () =>
  object({
    opened: count(),
    approved: count(),
    denied: count(),
    /** Approvals that nobody answered in time. */
    expired: count().describe("Approvals that nobody answered in time."),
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
    /** The action's name. Null groups the remaining actions, when there were too many names to count separately. */
    action: text()
      .nullable()
      .describe(
        "The action's name. Null groups the remaining actions, when there were too many names to count separately.",
      ),
    count: count(),
    /** How many of these calls a person approved. */
    approved: count().describe("How many of these calls a person approved."),
    denied: count(),
  });
export interface Cause extends Infer<typeof causeShape> {}
const cause = named<Cause>("Cause", causeShape);

const waits = () => object({ meanMs: z.number(), medianMs: z.number(), p90Ms: z.number() });
export interface Waits extends Infer<typeof waits> {}

const periodCounts = () =>
  object({
    /**
     * The number of tool calls. A probe's second stage, a renewal and a recheck after asking a person are not counted.
     */
    calls: count().describe(
      "The number of tool calls. A probe's second stage, a renewal and a recheck after asking a person are not counted.",
    ),
    /** The number of passes, for whatever reason. */
    ran: count().describe("The number of passes, for whatever reason."),
    /** How many of the passes were approved by a person. */
    ranApproved: count().describe("How many of the passes were approved by a person."),
    ranUnenforced: count().describe("How many of the passes happened only because the mode was `rules` or `observe`."),
    refused: count(),
    asked: count(),
    approvals: approvalCounts(),
    /** How long people took to answer. Null if nobody answered. The quantiles are accurate to 10%. */
    waits: waits()
      .nullable()
      .describe("How long people took to answer. Null if nobody answered. The quantiles are accurate to 10%."),
    /** Users' answers at their agents' own prompts, as the callers reported them. */
    prompts: object({ approved: count(), denied: count() }).describe(
      "Users' answers at their agents' own prompts, as the callers reported them.",
    ),
  });
export interface PeriodCounts extends Infer<typeof periodCounts> {}

const summaryShape = () =>
  object({
    /** The start of the requested period, which is widened to whole hours. */
    since: time().describe("The start of the requested period, which is widened to whole hours."),
    until: time(),
    ...periodCounts().shape,
    /** The 100 most common reasons for asking a person. */
    causes: z.array(cause()).describe("The 100 most common reasons for asking a person."),
    /** The 100 most common reasons for refusing a call. */
    refusals: z.array(cause()).describe("The 100 most common reasons for refusing a call."),
    /** Rules and budgets with at least 20 answers, of which at least 95% were approvals. */
    nearlyAlwaysApproved: z
      .array(object({ gate: text(), rule: text(), approved: count(), denied: count() }))
      .describe("Rules and budgets with at least 20 answers, of which at least 95% were approvals."),
    gates: z.array(
      object({
        name: text(),
        ...periodCounts().shape,
        /** Set if the totals omit the period's decisions before this time, which are too old or predate an upgrade. */
        countedSince: time()
          .nullable()
          .describe(
            "Set if the totals omit the period's decisions before this time, which are too old or predate an upgrade.",
          ),
      }),
    ),
  });
/** What happened in a period. */
export interface Summary extends Infer<typeof summaryShape> {}
export const summary = named<Summary>("Summary", summaryShape);
