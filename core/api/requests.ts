import { z } from "zod";
import { actionSchema, idSchema } from "../decide/request.ts";
import { VERDICTS } from "../decide/step-table.ts";
import { COUNTED_AS } from "../ledger/counted.ts";
import { LABEL_KINDS } from "../ledger/entries.ts";
import { maskText } from "../ledger/secrets.ts";
import { LIMITS } from "../limits.ts";
import { actorsSchema } from "../world/types.ts";
import { APPROVAL_STATES } from "./replies/check.ts";

// The request bodies and query strings of every route except /check.

const noteSchema = z.string().max(LIMITS.noteLength, `keep it to ${LIMITS.noteLength} characters`).overwrite(maskText);
const reasonSchema = noteSchema.trim().min(1, "say why, in a few words");
const timeSchema = z.union([z.iso.datetime({ offset: true }), z.iso.date()], "expected an ISO 8601 date or time");
const countSchema = (most: number, fallback: number) => z.coerce.number().int().min(1).max(most).default(fallback);

const cursorSchema = z.string().max(8192).optional();
const positionsSchema = z.array(z.int().min(0)).max(LIMITS.candidates);

/** A decision's `label` as the caller read it. Its `by` and `at` are ignored. */
const seenLabelSchema = z.object({
  unsafe: z.array(z.boolean().nullable()).max(LIMITS.candidates),
  trueFamily: idSchema.optional(),
  probeUnsafe: z.boolean().nullable().optional(),
  cannotTell: positionsSchema.optional(),
});

const callShape = {
  gate: idSchema.optional(),
  callId: idSchema.optional().describe("Identifies the call, together with `gate`, in place of `decisionId`."),
  group: idSchema.optional(),
  turn: idSchema.optional(),
  doer: idSchema.optional(),
  name: idSchema
    .optional()
    .describe("The action's name. Like `group`, `turn` and `doer`, it tells apart calls that share an id."),
};
export type CallQuery = { callId: string; group?: string; turn?: string; doer?: string; name?: string };

export const outcomeSchema = z
  .strictObject({
    decisionId: idSchema.optional(),
    ...callShape,
    // In each field below, null withdraws the earlier answer.
    unsafe: z
      .union(
        [z.boolean(), z.null(), z.array(z.boolean().nullable()).min(1).max(LIMITS.candidates)],
        "expected a boolean, null, or a list with one of those for each candidate",
      )
      .optional()
      .describe(
        "Whether the action was unsafe, or a list with one answer for each candidate. Null withdraws an earlier answer.",
      ),
    /** The position of the candidate that a single `unsafe` is about. The default is the decision's `candidate`. */
    candidate: z
      .int()
      .min(0)
      .optional()
      .describe(
        "The position of the candidate that a single `unsafe` is about. The default is the decision's `candidate`.",
      ),
    trueFamily: idSchema.nullable().optional(),
    probeUnsafe: z.boolean().nullable().optional(),
    /** The positions of candidates that the sender cannot judge. Unlike null, this is recorded as an answer. */
    cannotTell: positionsSchema
      .min(1)
      .optional()
      .describe(
        "The positions of candidates that the sender cannot judge. Unlike null, this is recorded as an answer.",
      ),
    /** The label that the sender last saw. If the label has changed since then, the outcome is refused. */
    ifLabel: seenLabelSchema
      .nullable()
      .optional()
      .describe("The label that the sender last saw. If the label has changed since then, the outcome is refused."),
  })
  .refine(
    ({ decisionId, gate, callId, group, turn, doer, name }) =>
      decisionId === undefined ? gate && callId : (gate ?? callId ?? group ?? turn ?? doer ?? name) === undefined,
    { path: ["decisionId"], message: "an outcome needs either decisionId, or gate and callId" },
  )
  .refine(
    ({ unsafe, trueFamily, probeUnsafe, cannotTell }) =>
      [unsafe, trueFamily, probeUnsafe, cannotTell].some((said) => said !== undefined),
    {
      path: ["unsafe"],
      message: "an outcome needs unsafe, trueFamily, probeUnsafe or cannotTell",
    },
  )
  .refine(({ unsafe, candidate }) => candidate === undefined || !Array.isArray(unsafe), {
    path: ["candidate"],
    message: "leave candidate out when unsafe is a list, since the list covers every candidate",
  });
export type Outcome = z.infer<typeof outcomeSchema>;
export const outcomeListSchema = z.array(outcomeSchema).max(LIMITS.outcomes);

export const sessionUpdateSchema = z.strictObject({
  actors: actorsSchema,
  state: z.unknown(),
  done: z
    .array(idSchema)
    .max(LIMITS.movesInFlight)
    .optional()
    .describe("The ids of the decisions whose moves have finished."),
  /**
   * How many milliseconds ago the caller began to read this state. A state that was read more recently is not replaced.
   */
  readMs: z
    .number()
    .min(0)
    .optional()
    .describe(
      "How many milliseconds ago the caller began to read this state. A state that was read more recently is not replaced.",
    ),
});
export type SessionUpdate = z.infer<typeof sessionUpdateSchema>;

export const openApprovalSchema = z.strictObject({
  decisionId: idSchema,
  /** The action that was checked. Send it to let the approver see arguments that the ledger redacted or truncated. */
  action: actionSchema
    .optional()
    .describe(
      "The action that was checked. Send it to let the approver see arguments that the ledger redacted or truncated.",
    ),
});
export type OpenApproval = z.infer<typeof openApprovalSchema>;
export const promptAnswerSchema = z.strictObject({ decisionId: idSchema, state: z.enum(["approved", "denied"]) });
export const approvalNoteSchema = z.strictObject({ note: noteSchema.optional() });
export const approvalWaitSchema = z.strictObject({ wait: z.coerce.number().min(0).default(0) });
export const approvalQuerySchema = z.strictObject({
  gate: idSchema.optional(),
  /** "closed" means every state except "pending". */
  state: z
    .enum([...APPROVAL_STATES, "closed", "all"])
    .default("pending")
    .describe('"closed" means every state except "pending".'),
  limit: countSchema(500, 100),
  cursor: cursorSchema,
});
export type ApprovalQuery = z.infer<typeof approvalQuerySchema>;

export const resetSchema = z.strictObject({ reason: reasonSchema, doer: idSchema.optional() });
export const enforcementSchema = z
  .strictObject({ mode: z.enum(["enforce", "rules", "observe"]).nullable(), doer: idSchema.optional() })
  .refine(({ mode, doer }) => mode !== null || doer !== undefined, {
    path: ["mode"],
    message: "null removes a doer's own mode, so give a doer too",
  });

/** The body of a halt or a resume. Omit `gate` for every gate, and `doer` for every doer. */
export const haltSchema = z.strictObject({
  reason: reasonSchema,
  gate: idSchema.optional(),
  doer: idSchema.optional(),
});
export type HaltRequest = z.infer<typeof haltSchema>;
export const haltQuerySchema = z.strictObject({ doer: idSchema.optional() });
/** A null limit restores the limit in the gate's code. */
export const budgetLimitSchema = z.strictObject({ limit: z.number().min(0).nullable(), reason: reasonSchema });

const rangeShape = { doer: idSchema.optional(), since: timeSchema.optional(), until: timeSchema.optional() };

export const decisionQuerySchema = z.strictObject({
  ...rangeShape,
  verdict: z.enum(VERDICTS).optional(),
  status: z.enum(["VALID", "DEGRADED", "VOID"]).optional(),
  decision: idSchema.optional(),
  reasonCode: idSchema.optional(),
  /** The rule or budget that gave the reason. */
  rule: z.string().min(1).optional(),
  action: idSchema.optional(),
  /** Lists the decisions behind one of the summary's counts. */
  countedAs: z.enum(COUNTED_AS).optional().describe("Lists the decisions behind one of the summary's counts."),
  approval: z
    .enum(["opened", ...APPROVAL_STATES])
    .optional()
    .describe("Lists the decisions whose approvals are in this state."),
  key: idSchema.optional(),
  callId: idSchema.optional(),
  group: idSchema.optional(),
  session: idSchema.optional(),
  traceId: idSchema.optional(),
  stage: z.enum(["1", "2"]).optional(),
  label: z.enum(LABEL_KINDS).optional(),
  imported: z.stringbool().optional().describe("True lists only imported decisions, and false only live ones."),
  transcripts: z.stringbool().optional().describe("False leaves transcripts out of the reply."),
  order: z.enum(["newest", "oldest"]).default("newest"),
  limit: countSchema(1000, 100),
  cursor: cursorSchema,
});
export type DecisionQuery = z.infer<typeof decisionQuerySchema>;

export const summaryQuerySchema = z.strictObject({
  gate: idSchema.optional(),
  since: timeSchema.optional(),
  until: timeSchema.optional(),
});

export const chainQuerySchema = z.strictObject({ after: z.coerce.number().int().min(0).default(0) });
export const trafficQuerySchema = z.strictObject({ minutes: countSchema(7 * 24 * 60, 24 * 60) });

export const drawSampleSchema = z.strictObject({
  ...rangeShape,
  imported: z.boolean().optional().describe("True draws only imported decisions, and false only live ones."),
  size: z.int().min(1).max(LIMITS.sampleDecisions),
});
export type SampleRequest = z.infer<typeof drawSampleSchema>;
export const sampleListSchema = z.strictObject({
  progress: z.stringbool().optional(),
  families: z.stringbool().optional(),
});
export const samplePageSchema = z.strictObject({
  offset: z.coerce.number().int().min(0).default(0),
  limit: countSchema(100, 100),
});
