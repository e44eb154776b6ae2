import { promisesOf } from "../core/calibrate/promises.ts";
import type { ActionShares } from "../core/calibrate/stratum.ts";
import type { Bound } from "../core/decide/types.ts";
import type { Risk } from "../core/gate/types.ts";
import { percent, table } from "./format.ts";

// What `calibrate` and `replay` both say of a gate's limits.

export function describeGuarantee(risk: Risk, per: Bound["per"]): string {
  const covered =
    risk.mode === "policy"
      ? "a calibrated doer that runs its first certified candidate"
      : "any choice among certified candidates";
  const promises = promisesOf(risk, per).map(({ sureness, text }) => `Guarantee (${sureness}): ${text}.`);
  const subject = promises.length > 1 ? "They cover" : "It covers";
  return [...promises, `${subject} ${covered}, while traffic is like these episodes.`].join("\n");
}

/** Empty where there is only one action to speak of. */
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
