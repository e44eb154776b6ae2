import { messageOf } from "../errors.ts";
import { UnknownSession } from "../world/screen-world.ts";
import { TooManyStates } from "../world/search.ts";
import { Timeout } from "./deadline.ts";
import { type Objection, objection } from "./steps.ts";

export interface Failure {
  objection: Objection;
  /** Includes the exception's text, which the agent must not see. */
  detail: string;
}

export class InvalidContext extends Error {}

function objectionTo(name: string, error: unknown): Objection {
  if (error instanceof InvalidContext) return objection("INVALID_CONTEXT");
  if (error instanceof UnknownSession) return objection("UNKNOWN_SESSION");
  if (error instanceof TooManyStates) return objection("SEARCH_BUDGET_EXHAUSTED");
  if (error instanceof Timeout) {
    return { reasonCode: "COMPONENT_TIMEOUT", name, message: `The gate's ${name} did not answer in time.` };
  }
  return { reasonCode: "COMPONENT_FAILED", name, message: `The gate's ${name} failed.` };
}

export function failureOf(part: string, error: unknown): Failure {
  return { objection: objectionTo(part, error), detail: `${part}: ${messageOf(error)}` };
}
