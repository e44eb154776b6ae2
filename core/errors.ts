import type { z } from "zod";

// zod reads this setting, but leaves it out of its public types.
const ABORT_EARLY = { abortEarly: true } as z.core.ParseContext<z.core.$ZodIssue>;

export type ErrorCode =
  | "InvalidGate"
  | "InvalidArgument"
  | "InvalidEpisode"
  | "UnsupportedVariants"
  | "TooManyFailures"
  | "ServingMismatch"
  | "InvalidArtefact"
  | "StaleArtefact"
  | "UntrustedKey"
  | "BadSignature";

/** Bad input or set-up, with a stable code and a message that names the cause. */
export class MargingateError extends Error {
  override readonly name = "MargingateError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === "string" ? error : "something other than an Error was thrown";
}

/**
 * `safeParse` for what a caller sent. Only the first problem is ever reported, and zod would otherwise make an object
 * for each of the many thousands that a long list can have.
 */
export function parseInput<Output>(schema: z.ZodType<Output>, value: unknown): z.ZodSafeParseResult<Output> {
  return schema.safeParse(value, ABORT_EARLY);
}

/** The first problem that zod found, as `field: what is wrong`. */
export function describeIssue({ issues: [issue] }: z.ZodError): string {
  return issue?.path.length ? `${issue.path.map(String).join(".")}: ${issue.message}` : `${issue?.message}`;
}

/** Checks a piece of a gate's definition, so that a mistake shows when the gate is loaded and not in a check. */
export function checkDefinition<Output>(what: string, schema: z.ZodType<Output>, value: unknown): Output {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new MargingateError("InvalidGate", `${what}: ${describeIssue(parsed.error)}`);
  return parsed.data;
}
