import type { RemediationStep, SampleSummary } from "../../core/api/replies.ts";
import { labelsAdvised } from "../../core/calibrate/advised.ts";
import { tightestShare } from "../../core/calibrate/floor.ts";
import { stratumName } from "../../core/calibrate/load.ts";
import { partOf, suppliedParts } from "../../core/decide/parts.ts";
import { VERDICTS } from "../../core/decide/step-table.ts";
import type { Gate } from "../../core/gate/types.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { IMPORT_SHARD } from "../../core/ledger/ids.ts";
import { shellWord } from "../../core/shell.ts";
import type { GateReport } from "../objects/gate/object.ts";
import type { ServedGate } from "../served-gate.ts";
import { iso } from "../time.ts";
import type { SampleProgress } from "./sample-progress.ts";

const DEPLOY = { text: "Deploy, or restart serve. Under dev, it reloads by itself.", command: "npx wrangler deploy" };

/** `calibrate` refuses a result that certifies under half as much as the last one, which a small sample often gives. */
const SAMPLE_TO_REPLACE = 400;

export interface Voided {
  doer: string;
  /** The ledger's labels, counted in tasks. */
  labels: { have: number; need: number };
  /** True if the doer had a calibration that is no longer valid. */
  isStale: boolean;
}

export interface LedgerFindings {
  samples: SampleProgress[];
  /** The share of the calls before an edit whose inputs the gate no longer accepts. */
  outdated: number;
}

/** A distinct file name for each doer and gate version, since `ledger sample` never overwrites a file. */
function sheetOf({ name, isPooled, fingerprint, artefact }: ServedGate, doer: string): string {
  const whose = isPooled || !/^[a-z\d][a-z\d._-]{0,60}$/.test(doer) ? "" : `-${doer}`;
  const tag = sha256HexSync(JSON.stringify([isPooled || doer, fingerprint.hash, artefact?.id])).slice(0, 8);
  return `review-${name}${whose}-${tag}.csv`;
}

const sinceEdit = ({ lastCalibratedAt }: GateReport) => (lastCalibratedAt ? iso(lastCalibratedAt + 1) : undefined);

/** The earliest time of the decisions that may replace a stale calibration. Undefined if any decision may. */
function freshSince({ artefact, fingerprint }: ServedGate, gate: Gate, doer: string, report: GateReport) {
  if (!artefact) return undefined;
  // An expired calibration needs newer traffic.
  if (artefact.fingerprint.hash === fingerprint.hash) return artefact.createdAt;
  const stratum = artefact.strata[stratumName(gate.risk, doer)];
  const versions = stratum?.feasible ? stratum.calibratedFor?.versions : undefined;
  // Results that callers supplied under another version cannot be recomputed.
  const isReplaced = versions && suppliedParts(gate).some((part) => versions[part] !== partOf(gate, part)?.version);
  return isReplaced ? sinceEdit(report) : undefined;
}

/** Counts for the given doer, or for all doers. */
function countsOf({ doers, labelled }: GateReport, doer: string | undefined): { checks: number; labelled: number } {
  const counts = { checks: 0, labelled: 0 };
  for (const [name, tally] of doers) {
    if (name !== (doer ?? name)) continue;
    for (const verdict of VERDICTS) counts.checks += tally[verdict];
    counts.labelled += labelled.get(name) ?? 0;
  }
  return counts;
}

/** The sample that `calibrate --from-ledger` would use for this doer. */
function chosenSample(samples: SampleProgress[], { risk }: Gate, doer: string | undefined): SampleProgress | undefined {
  const fits = (sample: SampleSummary) => (sample.doer ?? doer) === doer && !(risk.groupLoss && sample.unit === "call");
  return samples.find((sample) => fits(sample) && sample.answered > sample.count / 2);
}

/**
 * The steps that make a VOID doer VALID without affecting other doers. Calibration counts unlabelled calls as unsafe,
 * so the ledger's labels are usable only if they cover a random sample or all the traffic.
 */
export function remediationSteps(
  served: ServedGate,
  voided: Voided,
  report: GateReport,
  { samples, outdated }: LedgerFindings,
): RemediationStep[] {
  const { doer, labels, isStale } = voided;
  const gate = served.gate as Gate;
  const own = served.isPooled ? undefined : doer;
  const name = shellWord(served.name);
  const ofDoer = own === undefined ? "" : ` --doer ${shellWord(own)}`;
  const calibrate = `npx margingate calibrate ${name}`;
  const advised = labelsAdvised(labels.need);
  const isNearlyAll = (part: number, whole: number) => part >= (1 - tightestShare(gate.risk) / 2) * whole;
  const counts = countsOf(report, own);
  // Imported decisions can have labels, but are not counted as checks.
  const isAllCounted = !report.shards.some(({ shard }) => shard === IMPORT_SHARD);

  /** The step that calibrates on existing labels since that time. Undefined if those labels are not enough. */
  function onLabels(since: string | undefined): Required<RemediationStep> | undefined {
    if (labels.have < labels.need || counts.labelled < advised) return undefined;
    if (since === undefined && isAllCounted && isNearlyAll(counts.labelled, counts.checks)) {
      const command = `${calibrate} --from-ledger --all${ofDoer}`;
      return { text: "Calibrate on the ledger, which is labelled throughout.", command };
    }
    const sample = chosenSample(samples, gate, own);
    const isFresh = since === undefined || Date.parse(sample?.since ?? "") >= Date.parse(since);
    // In a sample of all doers, this doer's share is about its share of the traffic.
    const isOwn = sample?.doer === own || report.doers.size === 1;
    const share = isOwn ? 1 : isAllCounted ? counts.checks / countsOf(report, undefined).checks : 0;
    const isLarge = sample && share * sample.count >= advised && share * (sample.tasks ?? 0) >= labels.need;
    if (!isLarge || !isFresh || !isNearlyAll(sample.answered, sample.count)) return undefined;
    return { text: "Calibrate on the labelled sample.", command: `${calibrate} --from-ledger${ofDoer}` };
  }

  const fresh = isStale ? freshSince(served, gate, doer, report) : undefined;
  const isOutdated = fresh === undefined && !isNearlyAll(1 - outdated, 1);
  const since = isOutdated ? sinceEdit(report) : fresh;
  const atOnce = onLabels(since);
  if (atOnce) return [atOnce, DEPLOY];

  const onOld = isOutdated && onLabels(undefined);
  const withEvidence = onOld && {
    text: "The gate no longer accepts the inputs of the labelled calls. If a command can add what they lack, calibrate with it and go to the last step.",
    command: `${onOld.command} --evidence COMMAND`,
  };
  const sheet = shellWord(sheetOf(served, doer));
  const fromFile = {
    text: "If you have a file of labelled episodes for every doer, calibrate on it and go to the last step.",
    command: `${calibrate} FILE`,
  };
  const whyNotThese =
    labels.have >= labels.need ? "The ledger's labels are too few, too old, or no random sample of its calls. " : "";
  const size = isStale ? Math.max(advised, SAMPLE_TO_REPLACE) : advised;
  const units = `${since ? "new " : ""}${gate.risk.groupLoss ? "tasks" : "calls"}${own === undefined ? "" : " of this doer"}`;
  return [
    ...(withEvidence ? [withEvidence] : []),
    // Calibrating on a file drops any doer that the file lacks. That is harmless only if an edit has voided them all.
    ...(isStale && served.artefact?.fingerprint.hash !== served.fingerprint.hash ? [fromFile] : []),
    {
      text: `${whyNotThese}Draw a sample once the ledger has ${size} ${units}. Calibration needs ${labels.need} tasks, but a gate calibrated on so few certifies little.`,
      command: `npx margingate ledger sample ${name}${ofDoer}${since ? ` --since ${since}` : ""} -n ${size} --out ${sheet}`,
    },
    {
      text: 'Write yes or no under "unsafe" in that file, and send it. Or label the sample under Review in the console.',
      command: `npx margingate ledger label ${name} ${sheet}`,
    },
    { text: "Calibrate on it.", command: `${calibrate} --from-ledger${ofDoer}` },
    DEPLOY,
  ];
}
