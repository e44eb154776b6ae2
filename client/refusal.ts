import type { ApprovalStatus } from "../core/api/replies.ts";
import { GateError } from "./error.ts";
import type { CheckReply } from "./replies.ts";

export interface RefusalDetails {
  /** `blocked` by the gate, `failed` to get an answer, or what became of the approval. */
  why: "blocked" | "failed" | "pending" | "denied" | "expired" | "used";
  callId: string;
  /** The last one. */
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

/** The cause stays from the model, which learns only whether the same call could do better later. */
export function failureFeedback(name: string, error: unknown): string {
  return `Do not run "${name}". ${adviceFor(error)}`;
}

export function approvalFeedback({ state, feedback, note }: ApprovalStatus): string {
  return state === "denied" && note ? `${feedback} Their note: ${JSON.stringify(note)}.` : feedback;
}

/** A call that did not run. Printed, copied or serialised, it is its feedback and nothing else. */
export class Refusal {
  readonly feedback: string;
  readonly #details: RefusalDetails;

  constructor(feedback: string, details: RefusalDetails) {
    this.feedback = feedback;
    this.#details = details;
  }

  /** For the harness. A model that saw scores and thresholds could steer by them. */
  get details(): RefusalDetails {
    return this.#details;
  }

  toString(): string {
    return this.feedback;
  }
}

/** A refusal, for a framework that takes it only as an exception. As text it is the feedback alone. */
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
