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
    /** More than `size` where tasks have several decisions; fewer if the ledger has too few. */
    count: count(),
    /** Fewer than `size` if the ledger has too few. An older sample does not say. */
    tasks: count().exactOptional(),
  });
export interface SampleSummary extends Infer<typeof sampleSummaryShape> {}
export const sampleSummary = named<SampleSummary>("SampleSummary", sampleSummaryShape);

const sampleListShape = () =>
  object({
    /** Newest first. */
    samples: z.array(
      object({
        ...sampleSummaryShape().shape,
        answered: count().exactOptional().describe("With `progress`, for the newest ten: decisions with every answer."),
      }),
    ),
    tasksNeeded: count().describe("By calibration: of each doer, or if `pooled` of all together."),
    pooled: z.boolean(),
    families: z.array(text()).exactOptional().describe("With `families`: those proposed for recent decisions."),
  });
export interface SampleList extends Infer<typeof sampleListShape> {}
export const sampleList = named<SampleList>("SampleList", sampleListShape);

const samplePageShape = () =>
  object({
    ...sampleSummaryShape().shape,
    decisions: z.array(decisionRecord()),
    pruned: z.array(text()).describe("Ids on this page whose entries have since been pruned."),
    next: count().nullable().describe("The next `offset`; null at the end."),
  });
export interface SamplePage extends Infer<typeof samplePageShape> {}
export const samplePage = named<SamplePage>("SamplePage", samplePageShape);
