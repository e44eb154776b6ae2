import type { ApprovalStatus } from "../core/api/replies.ts";
import { GateError } from "./error.ts";
import type { CheckReply } from "./replies.ts";

export interface RefusalDetails {
  /**
   * "blocked" means that the gate refused the call, and "failed" that the call could not be checked. The other values
   * give the state of the call's approval.
   */
  why: "blocked" | "failed" | "pending" | "denied" | "expired" | "used";
  callId: string;
  /** The call's last decision. */
  decision?: CheckReply;
  approval?: ApprovalStatus;
  error?: unknown;
}

function adviceFor(error: unknown): string {
  const { code, status, field } = error instanceof GateError ? error : ({} as Partial<GateError>);
  if (status === 413 || code === "LimitExceeded")
    return "It is too large to be checked. Make it smaller, or tell a person.";
  if (code === "TooManyApprovals")
    return "Nobody can be asked now, since the queue of approvals is full. Tell a person, or try again later.";
  if (field?.startsWith("candidates"))
    return "It cannot be checked with these arguments. Change them, or tell a person.";
  return "It could not be checked. Tell a person, or try again later.";
}

/** Feedback for a call that could not be checked. It hides the cause from the model, and says only what to try next. */
export function failureFeedback(name: string, error: unknown): string {
  return `Do not run "${name}". ${adviceFor(error)}`;
}

export function approvalFeedback({ state, feedback, note }: ApprovalStatus): string {
  return state === "denied" && note ? `${feedback} Their note: ${JSON.stringify(note)}.` : feedback;
}

/** The result of a call that did not run. Printing, copying or serialising it exposes only `feedback`. */
export class Refusal {
  readonly feedback: string;
  readonly #details: RefusalDetails;

  constructor(feedback: string, details: RefusalDetails) {
    this.feedback = feedback;
    this.#details = details;
  }

  /** For your own code. Do not show it to the model, which could use scores and thresholds to get past the gate. */
  get details(): RefusalDetails {
    return this.#details;
  }

  toString(): string {
    return this.feedback;
  }
}

/** A refusal as an exception, for frameworks that need one. Its string form is only the feedback. */
export class RefusedError extends Error {
  override readonly name = "RefusedError";
  readonly #refusal: Refusal;

  constructor(refusal: Refusal) {
    super(refusal.feedback);
    this.#refusal = refusal;
  }

  get details(): RefusalDetails {
    return this.#refusal.details;
  }

  override toString(): string {
    return this.message;
  }
}
