import type { Project } from "../bundle/worker.ts";
import { requireNoLintErrors } from "../lint/lint.ts";
import { EXIT, note, warn } from "../terminal.ts";
import { checkArtefacts, describeFinding, type Finding, isValid } from "./artefacts.ts";

/**
 * Throws if a gate has lint errors, and reports each artefact that is not valid. If a stale artefact must stop the
 * deploy or the server, sets the exit code and returns null.
 */
export async function admitArtefacts(
  project: Project,
  { purpose, allowStale }: { purpose: "deploy" | "serve"; allowStale?: boolean },
): Promise<Finding[] | null> {
  await requireNoLintErrors(project.gates);
  const strict = !allowStale && !["1", "true"].includes(process.env.MARGINGATE_ALLOW_STALE ?? "");
  const findings = await checkArtefacts(project);
  for (const finding of findings) {
    if (finding.state === "stale" && strict) note(`error: ${describeFinding(finding)}`);
    else if (!isValid(finding)) warn(describeFinding(finding));
  }
  if (!strict || findings.every(({ state }) => state !== "stale")) return findings;
  note(
    `Calibrate again. To ${purpose} anyway, with ASK for every call that would have been certified, set MARGINGATE_ALLOW_STALE=1.`,
  );
  process.exitCode = EXIT.void;
  return null;
}
