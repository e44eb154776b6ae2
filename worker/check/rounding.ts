import type { CheckRequest } from "../../core/decide/request.ts";
import { extremesAsSent, isRounded, roundedArgument } from "../../core/rounding.ts";
import { Problem } from "../http/problem.ts";

/**
 * Parsing rounds a 64-bit id. The approver would see, the reply would name and the token would cover another id than
 * the one that was sent.
 */
export function refuseRoundedArguments({ candidates }: CheckRequest, bodyText: string): void {
  const parts = candidates.map(({ args }) => args);
  for (const { sent, position } of extremesAsSent(parts, bodyText)) {
    if (isRounded(sent)) throw new Problem("InvalidRequest", roundedArgument(sent), `candidates.${position}.args`);
  }
}
