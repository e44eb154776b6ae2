import { z } from "zod";
import { checkRequestSchema } from "../../decide/request.ts";
import { type SessionView, sessionViewSchema } from "../../world/types.ts";
import { action, checkResponse } from "./check.ts";
import { count, cursor, type Infer, named, object, text, time, transcript } from "./components.ts";

const link = () => object({ seq: count(), hash: text() });
/** A place in a shard's chain. */
export interface Link extends Infer<typeof link> {}

const storedEntry = () => object({ ...link().shape, at: count(), head: text(), body: text() });
/** An entry as it is stored. `head` is the JSON of an `EntryHead`; `body` of a `DecisionBody`, or empty. */
export interface StoredEntry extends Infer<typeof storedEntry> {}

const chainPageShape = () =>
  object({
    entries: z.array(storedEntry()),
    /** False if the shard held nothing after these. */
    more: z.boolean(),
  });
export interface ChainPage extends Infer<typeof chainPageShape> {}
export const chainPage = named<ChainPage>("ChainPage", chainPageShape);

const shardStatusShape = () =>
  object({
    shard: text(),
    /** The newest entry that the gate object has seen. */
    head: link(),
    /** The last entry that was pruned. */
    pruned: link(),
    /** When the size limit last pruned entries that were still within retention. */
    prunedBySizeAt: time().nullable(),
    breaks: z
      .array(object({ ...link().shape, at: time() }))
      .describe("Heads that the shard once reported and then no longer had."),
    bytes: count(),
    syncedAt: time(),
  });
export interface ShardStatus extends Infer<typeof shardStatusShape> {}
export const shardStatus = named<ShardStatus>("ShardStatus", shardStatusShape);

const label = () =>
  object({
    /** By candidate; null where nobody has said. */
    unsafe: z.array(z.boolean().nullable()),
    trueFamily: text().exactOptional(),
    /** On a stage-2 decision: whether the probe before it did harm; null if nobody can tell. */
    probeUnsafe: z.boolean().nullable().exactOptional(),
    /** Their `unsafe` is null. */
    cannotTell: z.array(count()).exactOptional().describe("The candidates of which somebody could not tell."),
  });
export interface Label extends Infer<typeof label> {}

const recordedLabelShape = () => object({ ...label().shape, by: text(), at: time() });
export interface RecordedLabel extends Infer<typeof recordedLabelShape> {}
export const recordedLabel = named<RecordedLabel>("Label", recordedLabelShape);

const keptRequest = () =>
  checkRequestSchema
    .omit({ transcript: true })
    .extend({ world: (sessionViewSchema as z.ZodType<SessionView>).exactOptional() });

const personsAnswer = () =>
  object({
    approval: text(),
    state: z.enum(["approved", "denied"]),
    by: text(),
    at: time(),
    note: text().exactOptional(),
  });
export interface PersonsAnswer extends Infer<typeof personsAnswer> {}

const promptAnswerShape = () =>
  object({
    state: z.enum(["approved", "denied"]),
    reportedBy: text().describe("The key that made the check."),
    at: time().describe("When it was reported. The hook does so when the tool has ended."),
  }).describe("What the user answered at the agent's own prompt. It is only the caller's word, and is no approval.");
export interface PromptAnswer extends Infer<typeof promptAnswerShape> {}
export const promptAnswer = named<PromptAnswer>("PromptAnswer", promptAnswerShape);

const decisionRecordShape = () =>
  object({
    ...checkResponse().omit({ approval: true }).shape,
    at: time(),
    gate: text(),
    imported: z.literal(true).exactOptional().describe("It came from a log, ran unchecked, and was not scored."),
    lacksEvidence: z
      .array(text())
      .exactOptional()
      .describe("Digests of its import's evidence commands, if one failed."),
    key: text(),
    doer: text(),
    callId: text().exactOptional(),
    turn: text().exactOptional(),
    group: text().exactOptional(),
    callDigest: text().exactOptional().describe("With `callId`: of the candidates and metadata, as they are kept."),
    session: text().exactOptional(),
    actor: text().exactOptional(),
    traceId: text().exactOptional().describe("From the request's `traceparent`."),
    stage: z.literal([1, 2]),
    parent: text().exactOptional(),
    resent: text().exactOptional().describe("On a pass by approval: the decision that was approved."),
    renews: text().exactOptional().describe("The pass that went unused, and whose place this decision took."),
    repeats: text().exactOptional().describe("The decision under which its call had already been put to a person."),
    reached: z.boolean().exactOptional().describe("Whether it got as far as the threshold. Absent in older entries."),
    candidates: count(),
    /** Null if it was too large to keep. */
    subject: action().nullable().describe("The action that the decision is about, whether or not it passed."),
    fingerprint: text(),
    /** With the context that was used. */
    request: keptRequest().nullable().describe("The check, redacted; null if it was too large to keep."),
    cut: text().exactOptional().describe("The SHA-256 of inputs that were too large to keep."),
    /** Which candidates passed validation; null if the context or a rule failed. */
    valid: z.array(z.boolean()).nullable(),
    transcript: transcript().exactOptional(),
    label: recordedLabel().nullable(),
    answer: personsAnswer().exactOptional().describe("What the person said to whom this decision was put."),
    promptAnswer: promptAnswer().exactOptional(),
  });
/** A decision as people and programs read it: the answer that was given, its inputs and its label. */
export interface DecisionRecord extends Infer<typeof decisionRecordShape> {}
export const decisionRecord = named<DecisionRecord>("DecisionRecord", decisionRecordShape);

const decisionPageShape = () => object({ decisions: z.array(decisionRecord()), next: cursor() });
export interface DecisionPage extends Infer<typeof decisionPageShape> {}
export const decisionPage = named<DecisionPage>("DecisionPage", decisionPageShape);
