import type { MendStep } from "../../core/api/replies.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { shellWord } from "../../core/shell.ts";
import type { ServedGate } from "../served-gate.ts";

const DEPLOY = { text: "Deploy, or restart serve. Under dev, it reloads by itself.", command: "npx wrangler deploy" };

/** A file of each doer's own, since `ledger sample` overwrites none. */
function sheetOf(gate: string, doer: string | undefined): string {
  if (doer === undefined) return `review-${gate}.csv`;
  return `review-${gate}-${/^[a-z\d][a-z\d._-]{0,60}$/.test(doer) ? doer : sha256HexSync(doer).slice(0, 8)}.csv`;
}

/** What makes a VOID doer VALID, and leaves the others as they are. `labels` are the ledger's. */
export function mendSteps(
  served: ServedGate,
  doer: string,
  { labels: { have, need }, isStale }: { labels: { have: number; need: number }; isStale: boolean },
): MendStep[] {
  const { name, isPooled, artefact, fingerprint } = served;
  const gate = shellWord(name);
  const ofDoer = isPooled ? "" : ` --doer ${shellWord(doer)}`;
  const calibrate = `npx margingate calibrate ${gate}`;
  // An edit voids every doer, so all are calibrated at once.
  const isEdited = isStale && artefact?.fingerprint.hash !== fingerprint.hash;
  if (have >= need) {
    const command = `${calibrate} --from-ledger${isEdited ? "" : ofDoer}`;
    return [{ text: "Calibrate on the ledger's labels.", command }, DEPLOY];
  }
  const sheet = shellWord(sheetOf(name, isPooled ? undefined : doer));
  const fromFile = {
    text: "If you have a file of labelled episodes for every doer, calibrate on it and go to the last step.",
    command: `${calibrate} FILE`,
  };
  return [
    // Calibrating on a file drops the doers that it lacks.
    ...(isEdited ? [fromFile] : []),
    {
      text: `Once the ledger has at least ${need} tasks${isPooled ? "" : " of this doer"}, draw a sample.`,
      command: `npx margingate ledger sample ${gate}${ofDoer} --out ${sheet}`,
    },
    {
      text: 'Write yes or no under "unsafe" in that file, and send it. Or label the sample under Review in the console.',
      command: `npx margingate ledger label ${gate} ${sheet}`,
    },
    { text: "Calibrate on it.", command: `${calibrate} --from-ledger${ofDoer}` },
    DEPLOY,
  ];
}
