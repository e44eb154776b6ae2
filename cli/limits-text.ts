import { promisesOf } from "../core/calibrate/promises.ts";
import type { ActionShares } from "../core/calibrate/stratum.ts";
import type { Bound } from "../core/decide/types.ts";
import type { Risk } from "../core/gate/types.ts";
import { percent, table } from "./format.ts";

// Text about a gate's limits, shared by `calibrate` and `replay`.

export function describeGuarantee(risk: Risk, per: Bound["per"]): string {
  const choice =
    risk.mode === "policy"
      ? "and the agent runs the first action that the gate certifies"
      : "whichever certified action the agent runs";
  const promises = promisesOf(risk, per).map(({ qualifier, text }) => `Guarantee (${qualifier}): ${text}.`);
  const subject = promises.length > 1 ? "These hold" : "This holds";
  return [...promises, `${subject} as long as traffic resembles these episodes, ${choice}.`].join("\n");
}

/** A table by action. Empty if there is only one action and it has no limit of its own. */
export function describeActions(
  heading: string,
  actions: readonly ActionShares[],
  { byAction }: Risk,
  per: Bound["per"],
): string {
  if (actions.length < 2 && !byAction) return "";
  const byTask = (cell: string) => (byAction && per !== "decision" ? [cell] : []);
  const rows = actions.map(({ name, proposed, certified, unsafe, unsafeOfCertified, risk = unsafe }) => [
    JSON.stringify(name).slice(1, -1),
    ...[proposed, certified, unsafe].map(percent),
    certified > 0 ? percent(unsafeOfCertified) : "–",
    ...byTask(percent(risk)),
  ]);
  return table([
    [heading, "Proposed in", "Of those:", "Certified", "Unsafe among", ...byTask("Certified and")],
    ["", "", "certified", "and unsafe", "certified", ...byTask("unsafe, by task")],
    ...rows,
  ]);
}
