import { defineGate, defineScoreGate, type Gate, learned, lower, supplied } from "margingate";
import { z } from "zod";

const context = z.object({ judge: z.number() });
const actions = { refund: { args: z.object({ dollars: z.number() }) } };

export const scored: Gate = defineScoreGate({
  context,
  actions,
  validator: learned({
    version: "1",
    features: (action, { judge }) => ({ judge, dollars: action.args.dollars, tool: action.name, large: judge > 1 }),
  }),
  stake: (action) => action.args.dollars,
  askAbove: 0.3,
  risk: { cost: { limit: 2, max: 500 } },
});
export const alpha: number = scored.risk.alpha;

defineScoreGate({
  context,
  // @ts-expect-error a field that the context lacks
  validator: learned({ version: "1", features: (_, { jugde }) => ({ jugde }) }),
  risk: { ofCertified: 0.05 },
});

// @ts-expect-error a feature that may be missing
learned({ version: "1", features: () => ({ judge: Math.random() < 0.5 ? 1 : undefined }) });

// @ts-expect-error no limit
defineScoreGate({ validator: supplied({ version: "1" }), risk: { mode: "policy" } });

defineGate({
  context,
  actions,
  model: { version: "1", predict: () => ({ left: 1 }) },
  spec: [lower("left", 0)],
  features: (action, { judge }) => ({ judge, dollars: action.args.dollars }),
  risk: { alpha: 0.05, score: "learned", byAction: { refund: { alpha: 0.01 } } },
});
