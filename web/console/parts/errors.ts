import { GateError, type GateErrorCode } from "../../../client/index.ts";

const WORDS: Partial<Record<GateErrorCode, string>> = {
  Unreachable: "The worker could not be reached. Check your connection.",
  Timeout: "The worker did not answer in time.",
  RateLimited: "You have sent too many requests. Wait a few seconds.",
  Unavailable: "The worker is busy, or cannot reach its storage.",
  InternalError: "The worker failed. Its log has the cause.",
  InvalidArgument: "That is not an API key. A key has no spaces or accents.",
};

/** The console's labels for the API's field names. */
const FIELDS: Record<string, string> = {
  size: "Size",
  since: "From",
  callId: "Call id",
  reasonCode: "Reason code",
  trueFamily: "True family",
};

/** A person's sign-in token is no longer accepted. */
export class SignedOut extends Error {
  override readonly message = "Your sign-in has ended. Open the console in another tab to sign in, then go on here.";
}

const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** Whether the request may have taken effect despite the error. */
export const isUnanswered = (error: Error) => error instanceof GateError && (error.isOutage || error.status === 200);

/** An error as a sentence for somebody who has not read the API. */
export function plainWords(error: Error): string {
  if (!(error instanceof GateError)) return error.message;
  const { code, status, field, message } = error;
  if (code === "UnexpectedReply") return `Something other than the worker answered, with status ${status}.`;
  const cause = message
    .replace(`${field}: `, "")
    .replace(/^Too small: expected string .*/, "it cannot be empty")
    .replace(/^Too big: expected string to have <=(\d+) .*/, "it can have at most $1 characters")
    .replace(/^Too small: expected \w+ to be >=(\S+)/, "it must be at least $1")
    .replace(/^Too big: expected \w+ to be <=(\S+)/, "it can be at most $1")
    .replace(
      /^Invalid option: expected one of (.*)/,
      (_, options) => `it must be one of ${options.replaceAll("|", ", ")}`,
    )
    .replace(/^Invalid input: expected int.*/, "it must be a whole number")
    .replace(/^Invalid input: .*/, "it is missing, or of the wrong kind");
  const named = field !== undefined && message.startsWith(`${field}: `) ? `${FIELDS[field] ?? field}: ${cause}` : cause;
  return WORDS[code] ?? `${capitalised(named).replace(/\.$/, "")}.`;
}
