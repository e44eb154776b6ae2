import type { GateSummary } from "../../../core/api/replies.ts";
import { type HaltScope, isUnseenDoer } from "../../../core/controls/halts.ts";
import { Text } from "../../shared/text.tsx";

/** Warns if a halt names a doer that has made no check at the halted gates. */
export function IdleHalt({ scope, gates, class: style }: { scope: HaltScope; gates?: GateSummary[]; class: string }) {
  if (!gates || !isUnseenDoer(scope, gates)) return null;
  return (
    <p class={style}>
      <strong>This may stop nobody:</strong> <Text>{scope.doer ?? ""}</Text> has made no check at{" "}
      {scope.gate ?? "any gate"}.
    </p>
  );
}
