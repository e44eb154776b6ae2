import { defineScoreGate, learned } from "margingate";
import { z } from "zod";

export default defineScoreGate({
  context: z.object({ score: z.number(), peerAgreement: z.number() }),
  validator: learned({ version: "1", features: (_, context) => context }),
  risk: { alpha: 0.02 },
});
