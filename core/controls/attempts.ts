import { lookupOf } from "../calls/call.ts";
import type { Findings } from "../decide/evaluate.ts";
import { type ReasonCode, stepOf } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
import { isReadOnly } from "../gate/actions.ts";
import { attemptsAccount, taskLifeMs } from "./accounts.ts";
import { approvedObjections, type Condition, type ControlledCheck, mayRun, veto } from "./control.ts";

/** The refusals that a retry could turn into a pass if the score is noisy. */
const BY_SCORE: ReasonCode[] = [
  "OUT_OF_DISTRIBUTION",
  "NO_PLAUSIBLE_HYPOTHESIS",
  "ACTION_LIMIT",
  "ACTION_PREVIEW_UNSAFE",
  "SCORE_TOO_LOW",
  "SCORE_UNCERTAIN",
  "MARGIN_TOO_LOW",
  "PROBE_FIRST",
];

/**
 * Whether a refusal by score is remembered, so that an identical retry needs a person. A check needs a group or
 * approval look-up (`askOn` or `resumed`) for this, since otherwise nothing shows that two checks come from the same
 * agent.
 */
export function remembersScoreRefusal({ gate, request }: Findings, { evaluation }: CheckResponse): boolean {
  const hasTask = request.group !== undefined || lookupOf(request) !== "none";
  return hasTask && gate.attempts === undefined && evaluation.enforcement === "enforce";
}

/**
 * The positions of the candidates that were scored and not passed. They all count as refused. Otherwise an agent could
 * retry for free by putting a decoy before its real action, or a fallback after it.
 */
export function refusedByScore({ plan }: Findings, { reasonCode, candidate }: CheckResponse): number[] {
  const scored = plan?.scored ?? [];
  return BY_SCORE.includes(reasonCode) ? scored : scored.filter((position) => position < (candidate ?? 0));
}

/** The names of the actions that use up an attempt. */
function refusedNames({ plan, names }: Findings, answer: CheckResponse, passes: boolean): string[] {
  const subject = answer.candidate ?? 0;
  const { decision, transient } = stepOf(answer.reasonCode);
  const scored = plan?.scored ?? [];
  const isRefusal = !transient && (decision === "ASK" || decision === "REJECT_ACTION");
  const passedOver = (position: number) =>
    position < subject && (names[position] !== names[subject] || !scored.includes(subject));
  const positions = passes ? scored.filter(passedOver) : isRefusal ? [subject, ...scored] : [];
  return positions.map((position) => names[position] as string);
}

export function attempts({ findings, answer, key, history, wasRefused }: ControlledCheck): Condition[] {
  const { gate, request, names } = findings;
  if (wasRefused) return [{ veto: veto("ATTEMPTS_EXHAUSTED") }];
  if (gate.attempts === undefined || answer.evaluation.enforcement === "observe") return [];
  const task = { key, group: request.group };
  const [limit, windowMs] = [gate.attempts, taskLifeMs(task)];
  const isPass = answer.decision === "PASS";
  const isApproved = approvedObjections(history, answer) !== undefined;
  // Polling for a person's answer is not a new attempt.
  const refused = history.approval && !isApproved ? [] : refusedNames(findings, answer, isPass || isApproved);
  const subject = mayRun(answer) ? [names[answer.candidate ?? 0] as string] : [];
  return [...new Set([...subject, ...refused])]
    .filter((name) => !isReadOnly(gate, name))
    .map((name) => ({
      counter: {
        ...{
          meter: `attempts ${windowMs}`,
          account: attemptsAccount(task, name),
          label: null,
          amount: 1,
          limit,
          windowMs,
        },
        // Tries beyond the limit are not counted. Otherwise an agent that kept trying would never regain an attempt.
        adds: refused.includes(name) ? "room" : "never",
      },
      veto: subject.includes(name) ? veto("ATTEMPTS_EXHAUSTED", { answers: isPass || !isApproved }) : undefined,
    }));
}
