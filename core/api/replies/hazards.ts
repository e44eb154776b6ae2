import { z } from "zod";
import { anything, count, type Infer, named, object, text } from "./components.ts";

const lossEventShape = () =>
  object({
    kind: text(),
    /** The step at which the loss happens. Tick 1 is the state after the first moves. */
    tick: count().describe("The step at which the loss happens. Tick 1 is the state after the first moves."),
    actor: text(),
  });
export interface LossEvent extends Infer<typeof lossEventShape> {}
const lossEvent = named<LossEvent>("LossEvent", lossEventShape);

export const actorMove = () => object({ actor: text(), move: anything() });

const source = () => z.enum(["POLICY_PREVIEW", "ACTION_PREVIEW"]);
export type PreviewSource = Infer<typeof source>;

const hazardShape = () =>
  z.discriminatedUnion("status", [
    object({
      status: z.literal("BASIN_COLLAPSE"),
      source: source(),
      /** The loss on the branch that survives longest. */
      lossEvent: lossEvent(),
      /** Each first move, with the latest loss that it can lead to. */
      prophecies: z.array(object({ ...actorMove().shape, lossEvent: lossEvent() })),
    }),
    object({
      status: z.literal("PARADOX"),
      source: source(),
      lossEvent: z.null(),
      /** The moves that collide. */
      prophecies: z.array(object({ ...actorMove().shape, conflictsWith: z.array(text()) })),
    }),
  ]);
export type Hazard = Infer<typeof hazardShape>;
export const hazard = named<Hazard>("Hazard", hazardShape);
