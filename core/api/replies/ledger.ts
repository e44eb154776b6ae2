import { z } from "zod";
import { checkRequestSchema } from "../../decide/request.ts";
import { type SessionView, sessionViewSchema } from "../../world/types.ts";
import { action, checkResponse } from "./check.ts";
import { count, cursor, type Infer, named, object, text, time, transcript } from "./components.ts";

const link = () => object({ seq: count(), hash: text() });
/** A position in a shard's hash chain. */
export interface Link extends Infer<typeof link> {}

const storedEntry = () => object({ ...link().shape, at: count(), head: text(), body: text() });
/** An entry as stored. `head` is an `EntryHead` as JSON. `body` is a `DecisionBody` as JSON, or empty. */
export interface StoredEntry extends Infer<typeof storedEntry> {}

const chainPageShape = () =>
  object({
    entries: z.array(storedEntry()),
    /** False if the shard had no entries after these. */
    more: z.boolean().describe("False if the shard had no entries after these."),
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
      .describe("Entries that the shard once reported as its newest, and later no longer had."),
    bytes: count(),
    syncedAt: time(),
  });
export interface ShardStatus extends Infer<typeof shardStatusShape> {}
export const shardStatus = named<ShardStatus>("ShardStatus", shardStatusShape);

const label = () =>
  object({
    /** One answer for each candidate. Null means that the candidate has no answer. */
    unsafe: z
      .array(z.boolean().nullable())
      .describe("One answer for each candidate. Null means that the candidate has no answer."),
    trueFamily: text().exactOptional(),
    /** On a stage 2 decision: whether the probe before it did harm. Null if nobody can tell. */
    probeUnsafe: z
      .boolean()
      .nullable()
      .exactOptional()
      .describe("On a stage 2 decision: whether the probe before it did harm. Null if nobody can tell."),
    /** The positions of the candidates that a reviewer could not judge. Their `unsafe` is null. */
    cannotTell: z
      .array(count())
      .exactOptional()
      .describe("The positions of the candidates that a reviewer could not judge. Their `unsafe` is null."),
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
    at: time().describe("When the answer was reported. The hook reports it after the tool has finished."),
  }).describe(
    "What the user answered at the agent's own prompt. The caller reports this, and it does not count as an approval.",
  );
export interface PromptAnswer extends Infer<typeof promptAnswerShape> {}
export const promptAnswer = named<PromptAnswer>("PromptAnswer", promptAnswerShape);

const decisionRecordShape = () =>
  object({
    ...checkResponse().omit({ approval: true }).shape,
    at: time(),
    gate: text(),
    imported: z
      .literal(true)
      .exactOptional()
      .describe("True if the call was imported from a log. It ran without a check, and has no score."),
    lacksEvidence: z
      .array(text())
      .exactOptional()
      .describe("For an imported call: the digests of the evidence commands, if one of them failed."),
    key: text(),
    doer: text(),
    callId: text().exactOptional(),
    turn: text().exactOptional(),
    group: text().exactOptional(),
    callDigest: text()
      .exactOptional()
      .describe("A digest of the stored candidates and metadata, which tells apart calls that share a `callId`."),
    session: text().exactOptional(),
    actor: text().exactOptional(),
    traceId: text().exactOptional().describe("The trace id from the request's `traceparent` header."),
    stage: z.literal([1, 2]),
    parent: text().exactOptional(),
    resent: text()
      .exactOptional()
      .describe(
        "On a pass by approval: the id of the approved decision. On an imported call: the id of its live decision.",
      ),
    renews: text().exactOptional().describe("The id of the unused pass that this decision replaced."),
    repeats: text()
      .exactOptional()
      .describe("The id of the earlier decision for which this call had already been sent to a person."),
    reached: z
      .boolean()
      .exactOptional()
      .describe("Whether the check got as far as the threshold step. Absent in older entries."),
    candidates: count(),
    /** The action that the decision is about, whether or not it passed. Null if it was too large to store. */
    subject: action()
      .nullable()
      .describe("The action that the decision is about, whether or not it passed. Null if it was too large to store."),
    fingerprint: text(),
    /** The redacted check, with the context that the gate used. Null if it was too large to store. */
    request: keptRequest()
      .nullable()
      .describe("The redacted check, with the context that the gate used. Null if it was too large to store."),
    cut: text().exactOptional().describe("The SHA-256 of inputs that were too large to keep."),
    /** Whether each candidate passed validation. Null if the context or a rule failed. */
    valid: z
      .array(z.boolean())
      .nullable()
      .describe("Whether each candidate passed validation. Null if the context or a rule failed."),
    transcript: transcript().exactOptional(),
    label: recordedLabel().nullable(),
    answer: personsAnswer().exactOptional().describe("The approver's answer, if this decision was sent to a person."),
    promptAnswer: promptAnswer().exactOptional(),
  });
/** A decision as people and programs read it: the answer that was given, its inputs and its label. */
export interface DecisionRecord extends Infer<typeof decisionRecordShape> {}
export const decisionRecord = named<DecisionRecord>("DecisionRecord", decisionRecordShape);

const decisionPageShape = () => object({ decisions: z.array(decisionRecord()), next: cursor() });
export interface DecisionPage extends Infer<typeof decisionPageShape> {}
export const decisionPage = named<DecisionPage>("DecisionPage", decisionPageShape);
