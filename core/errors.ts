import type { z } from "zod";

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
