import { objectionKey, sameSetting, sawAll } from "../../../core/decide/override.ts";
import { DAY, HOUR } from "../../time.ts";
import { type ApprovalRecord, type ApprovalRequest, stateOf } from "./record.ts";

// When an earlier approval stands in for a new one.

/** A refusal stands, and a call that has run must not be put to a person again as if it had not. */
export function isFinal({ answer, spentBy }: ApprovalRecord): boolean {
  return answer?.approved === false || spentBy !== undefined;
}

/** Whether an earlier approval of the same call answers this request too. */
export function answers(earlier: ApprovalRecord, request: ApprovalRequest, now: number): boolean {
  if (earlier.decisionId === request.decisionId) return true;
  const covers = sawAll(earlier.objections.map(objectionKey), request.objections);
  return stateOf(earlier, now) !== "expired" && covers && sameSetting(earlier, request);
}

/** For an earlier approval of the same question. A conversation may last for weeks, so in time a person can be asked anew. */
export function deniesRepeat(earlier: ApprovalRecord, request: ApprovalRequest, now: number): boolean {
  const { answer, group, conversation, session } = earlier;
  const lifeMs = (group ?? conversation) === undefined ? HOUR : DAY;
  return answer?.approved === false && session === request.session && now < answer.at + lifeMs;
}

/** The same. Like calls of one turn are meant as several, but one in a later turn replaces a call that has ended. */
export function passesToRepeat(earlier: ApprovalRecord, request: ApprovalRequest, now: number): boolean {
  const { conversation, turn, actionDigest } = request;
  const isLater = conversation !== undefined && earlier.conversation === conversation && earlier.turn !== turn;
  return isLater && earlier.actionDigest === actionDigest && !isFinal(earlier) && answers(earlier, request, now);
}
