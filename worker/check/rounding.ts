import type { CheckRequest } from "../../core/decide/request.ts";
import { extremesAsSent, isRounded, roundedArgument } from "../../core/rounding.ts";
import { Problem } from "../http/problem.ts";

/**
 * JSON parsing rounds a 64-bit id. The approver, the reply and the token would then all refer to a different id from
 * the one that was sent.
 */
export function refuseRoundedArguments({ candidates }: CheckRequest, bodyText: string): void {
  const parts = candidates.map(({ args }) => args);
  for (const { sent, position } of extremesAsSent(parts, bodyText)) {
    if (isRounded(sent)) throw new Problem("InvalidRequest", roundedArgument(sent), `candidates.${position}.args`);
  }
}
