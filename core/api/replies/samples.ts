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
    standing: z.literal(true).exactOptional().describe("The worker drew it, as it does each week."),
    unit: z
      .enum(["call", "task"])
      .exactOptional()
      .describe("What `size` counts. An older sample drew tasks, and does not say."),
    /** Its decisions. More than `size` where a unit has several; fewer if the ledger has too few. */
    count: count(),
    /** How many tasks they belong to. An older sample does not say. */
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
    mostUnlabelled: z
      .number()
      .describe("The share of a sample that may lack labels, if calibrating on it is to be of use."),
    takesApprovals: z.boolean().describe("Whether approvers' answers may stand in for labels."),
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
