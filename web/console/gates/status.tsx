import type { DoerStatus, GateSummary } from "../../../core/api/replies.ts";
import { counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { Badge } from "../parts/badge.tsx";

const NAMES_SHOWN = 3;

export function Names({ doers }: { doers: DoerStatus[] }) {
  const named = doers.slice(0, NAMES_SHOWN);
  return (
    <>
      {named.flatMap(({ doer }, position) => [position > 0 && ", ", <Text key={doer}>{doer}</Text>])}
      {doers.length > named.length && ` and ${counted(doers.length - named.length, "other doer")}`}
    </>
  );
}

export const isEnforced = (of: GateSummary | DoerStatus): boolean =>
  of.enforcement === "enforce" && (!("doers" in of) || of.doers.every(isEnforced));

/** A calibration that is not enforced protects nobody, so it is not green. */
export function Status({ of }: { of: GateSummary | DoerStatus }) {
  if (of.status === "VALID" && !isEnforced(of)) return <span class="badge neutral">VALID</span>;
  return <Badge word={of.status} />;
}
