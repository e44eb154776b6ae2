import { defineGate, lower, supplied } from "margingate";
import { z } from "zod";
import { ratedLoad } from "./rating.ts";

export default defineGate({
  actions: { setLoad: { args: z.object({ percent: z.number().min(0).max(100) }) } },
  hypotheses: supplied({ version: "1" }),
  model: { version: "1", predict: ({ args }, { name }) => ({ headroom: ratedLoad(name) - args.percent }) },
  spec: [lower("headroom", 0, { scale: 10 })],
  risk: { alpha: 0.05 },
});
