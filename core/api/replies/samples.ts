import { z } from "zod";
import { drawSampleSchema } from "../requests.ts";
import { count, type Infer, named, object, text, time } from "./components.ts";
import { decisionRecord } from "./ledger.ts";

const sampleSummaryShape = () =>
  object({
    ...drawSampleSchema.shape,
    id: text(),
    drawnAt: time(),
    drawnBy: text(),
    standing: z.literal(true).exactOptional().describe("True for the weekly sample, which the worker draws by itself."),
    unit: z
      .enum(["call", "task"])
      .exactOptional()
      .describe("What `size` counts. Absent in older samples, which drew tasks."),
    /**
     * The number of decisions. It exceeds `size` if a call or task has several, and is less if the ledger has too few.
     */
    count: count().describe(
      "The number of decisions. It exceeds `size` if a call or task has several, and is less if the ledger has too few.",
    ),
    /** How many tasks the decisions belong to. Absent in older samples. */
    tasks: count().exactOptional().describe("How many tasks the decisions belong to. Absent in older samples."),
  });
export interface SampleSummary extends Infer<typeof sampleSummaryShape> {}
export const sampleSummary = named<SampleSummary>("SampleSummary", sampleSummaryShape);

const sampleListShape = () =>
  object({
    /** Newest first. */
    samples: z.array(
      object({
        ...sampleSummaryShape().shape,
        answered: count()
          .exactOptional()
          .describe("How many decisions are fully labelled. Set for the newest ten samples if `progress` is true."),
      }),
    ),
    tasksNeeded: count().describe(
      "How many labelled tasks calibration needs for each doer, or in total if `pooled` is true.",
    ),
    pooled: z.boolean(),
    mostUnlabelled: z
      .number()
      .describe("The largest share of a sample that may be unlabelled, if calibrating on it is to be useful."),
    takesApprovals: z.boolean().describe("Whether approvers' answers may be used as labels."),
    families: z
      .array(text())
      .exactOptional()
      .describe("The hypothesis families proposed for recent decisions. Set if the query has `families`."),
  });
export interface SampleList extends Infer<typeof sampleListShape> {}
export const sampleList = named<SampleList>("SampleList", sampleListShape);

const samplePageShape = () =>
  object({
    ...sampleSummaryShape().shape,
    decisions: z.array(decisionRecord()),
    pruned: z.array(text()).describe("The ids on this page whose ledger entries have since been pruned."),
    next: count().nullable().describe("The next `offset`; null at the end."),
  });
export interface SamplePage extends Infer<typeof samplePageShape> {}
export const samplePage = named<SamplePage>("SamplePage", samplePageShape);
