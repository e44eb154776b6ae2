import { z } from "zod";
import type { Risk } from "../api/replies/limits.ts";

export type { Risk };

/** The limits that together determine a gate's threshold. */
export const LIMIT_NAMES = ["alpha", "ofCertified", "ofUnsafe", "cost"] as const;
export type LimitName = (typeof LIMIT_NAMES)[number];

export type RiskDefinition = Partial<Risk> & { [Name in LimitName]: Required<Pick<Risk, Name>> }[LimitName];

/** Undefined if the limit is not set. */
export function limitValue(risk: Risk, name: LimitName): number | undefined {
  if (name === "alpha") return risk.alpha < 1 ? risk.alpha : undefined;
  return name === "cost" ? risk.cost?.limit : risk[name];
}

export function limitsOf(risk: Risk): LimitName[] {
  return LIMIT_NAMES.filter((name) => limitValue(risk, name) !== undefined);
}

export function withLimit(risk: Risk, name: LimitName, value: number): Risk {
  return name === "cost" ? { ...risk, cost: risk.cost && { ...risk.cost, limit: value } } : { ...risk, [name]: value };
}

/** `ofCertified` also bounds `alpha`: unsafe passes are no larger a share of all decisions than of certified ones. */
export function impliedAlpha({ alpha, ofCertified = 1 }: Risk): number {
  return Math.min(alpha, ofCertified);
}

/** The unit of an amount, such as "USD" or "cents". It is only for display. */
export const unitSchema = z
  .string()
  .regex(/^[^\p{C}\s]([^\p{C}]{0,30}[^\p{C}\s])?$/u, "expected up to 32 characters on one line, such as USD");

const share = z.number().gt(0).lt(1);

export const riskSchema = z
  .strictObject({
    alpha: z.number().gt(0).lte(1).default(1),
    ofCertified: share.optional(),
    ofUnsafe: share.optional(),
    cost: z
      .strictObject({ limit: z.number().positive(), max: z.number().positive(), unit: unitSchema.optional() })
      .refine(({ limit, max }) => limit < max, {
        path: ["limit"],
        message: "must be below max, or it would have no effect",
      })
      .optional(),
    byAction: z.record(z.string().min(1), z.strictObject({ alpha: share })).optional(),
    score: z.enum(["worst-case", "learned"]).optional(),
    mode: z.enum(["policy", "agnostic"]).default("policy"),
    guarantee: z.enum(["expectation", "high-probability"]).default("expectation"),
    confidence: share.default(0.9),
    delta: z.literal("auto").or(z.number().min(0).lt(1)).default("auto"),
    groupLoss: z.enum(["mean", "any"]).optional(),
    minMargin: z.number().optional(),
    validForDays: z.number().positive().optional(),
  })
  .refine((risk) => limitsOf(risk).length > 0, {
    path: ["alpha"],
    message: "expected a limit: an alpha below 1, ofCertified, ofUnsafe or cost",
  });
