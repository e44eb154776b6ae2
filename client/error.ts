import type { ProblemCode } from "../core/api/replies.ts";

/** The worker's error codes, and the client's codes for a request that was not sent or got no usable reply. */
export type GateErrorCode = ProblemCode | "InvalidArgument" | "Unreachable" | "Timeout" | "Aborted" | "UnexpectedReply";

interface Details extends ErrorOptions {
  status?: number;
  field?: string;
  body?: unknown;
}

/** A request to the worker failed. `code` says why. */
export class GateError extends Error {
  override readonly name = "GateError";
  readonly code: GateErrorCode;
  /** The HTTP status; 0 if no reply came. */
  readonly status: number;
  /** The part of the request that the worker refused. */
  readonly field?: string;
  /** The worker's whole error reply. For a list of outcomes, it says which were refused. */
  readonly body?: unknown;

  constructor(code: GateErrorCode, message: string, { status = 0, field, body, ...options }: Details = {}) {
    super(message, options);
    this.code = code;
    this.status = status;
    this.field = field;
    this.body = body;
  }

  /** Whether the failure lay with the network or the worker, so that the same request may succeed later. */
  get isOutage(): boolean {
    return this.code === "Unreachable" || this.code === "Timeout" || this.status >= 500;
  }
}
