import { z } from "zod";
import type * as replies from "../../core/api/replies.ts";
import { drawSampleSchema } from "../../core/api/requests.ts";
import { checkRequestSchema } from "../../core/decide/request.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import { sessionViewSchema } from "../../core/world/types.ts";
import { action, checkReply, evaluation } from "./check-schemas.ts";
import { count, describing, text, time } from "./components.ts";

const link = () => z.object({ seq: count(), hash: text() });

const keptRequest = () =>
  checkRequestSchema.extend({
    world: (sessionViewSchema as z.ZodType<z.input<typeof sessionViewSchema>>).optional(),
  });

export const label = describing<NonNullable<DecisionRecord["label"]>>()("Label", () =>
  z.object({
    unsafe: z.array(z.boolean().nullable()),
    trueFamily: text().optional(),
    probeUnsafe: z.boolean().nullable().optional(),
    cannotTell: z.array(count()).optional().describe("The candidates of which somebody could not tell."),
    by: text(),
    at: time(),
  }),
);

export const decisionRecord = describing<DecisionRecord>()("DecisionRecord", () =>
  checkReply().extend({
    evaluation: evaluation(),
    at: time(),
    gate: text(),
    key: text(),
    doer: text(),
    callId: text().optional(),
    turn: text().optional(),
    group: text().optional(),
    session: text().optional(),
    actor: text().optional(),
    traceId: text().optional().describe("From the request's `traceparent`."),
    stage: z.literal([1, 2]),
    parent: text().optional(),
    resent: text().optional().describe("On a pass by token: the decision that was approved."),
    reached: z.boolean().optional().describe("Whether it got as far as the threshold. Absent in older entries."),
    candidates: count(),
    subject: action().nullable().describe("The action that the decision is about, whether or not it passed."),
    fingerprint: text(),
    request: keptRequest().nullable().describe("The check, redacted; null if it was too large to keep."),
    cut: text().optional().describe("The SHA-256 of inputs that were too large to keep."),
    valid: z.array(z.boolean()).nullable(),
    label: label().nullable(),
  }),
);

export const decisionPage = describing<replies.DecisionPage>()("DecisionPage", () =>
  z.object({
    decisions: z.array(decisionRecord()),
    next: text().nullable().describe("The next `cursor`; null at the end. A page may be empty before that."),
  }),
);

export const chainPage = describing<replies.ChainPage>()("ChainPage", () =>
  z.object({ entries: z.array(link().extend({ at: count(), head: text(), body: text() })), more: z.boolean() }),
);

export const shardStatus = describing<replies.ShardStatus>()("ShardStatus", () =>
  z.object({
    shard: text(),
    head: link(),
    pruned: link(),
    prunedBySizeAt: time().nullable(),
    breaks: z
      .array(link().extend({ at: time() }))
      .describe("Heads that the shard once reported and then no longer had."),
    bytes: count(),
    syncedAt: time(),
  }),
);

export const sampleSummary = describing<replies.SampleSummary>()("SampleSummary", () =>
  z.object({
    ...drawSampleSchema.shape,
    id: text(),
    drawnAt: time(),
    drawnBy: text(),
    count: count(),
    tasks: count().optional(),
  }),
);

export const sampleList = describing<replies.SampleList>()("SampleList", () =>
  z.object({
    samples: z.array(
      sampleSummary().extend({
        answered: count().optional().describe("With `progress`, for the newest ten: decisions with every answer."),
      }),
    ),
    tasksNeeded: count().describe("By calibration: of each doer, or if `pooled` of all together."),
    pooled: z.boolean(),
    families: z.array(text()).optional().describe("With `families`: those proposed for recent decisions."),
  }),
);

export const samplePage = describing<replies.SamplePage>()("SamplePage", () =>
  sampleSummary().extend({
    decisions: z.array(decisionRecord()),
    pruned: z.array(text()).describe("Ids on this page whose entries have since been pruned."),
    next: count().nullable().describe("The next `offset`; null at the end."),
  }),
);
