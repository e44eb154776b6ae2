import type { MendStep, SampleSummary } from "../../core/api/replies.ts";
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

/** `calibrate` refuses what certifies under half as much as the last calibration, which a small sample often does. */
const SAMPLE_TO_REPLACE = 400;

export interface Voided {
  doer: string;
  /** The ledger's, in tasks. */
  labels: { have: number; need: number };
  /** It had a calibration, which no longer holds. */
  isStale: boolean;
}

export interface LedgerFindings {
  samples: SampleProgress[];
  /** The share of the calls before an edit whose inputs the gate no longer accepts. */
  outdated: number;
}

/** A file of its own for each doer and each time, since `ledger sample` overwrites none. */
function sheetOf({ name, isPooled, fingerprint, artefact }: ServedGate, doer: string): string {
  const whose = isPooled || !/^[a-z\d][a-z\d._-]{0,60}$/.test(doer) ? "" : `-${doer}`;
  const tag = sha256HexSync(JSON.stringify([isPooled || doer, fingerprint.hash, artefact?.id])).slice(0, 8);
  return `review-${name}${whose}-${tag}.csv`;
}

const sinceEdit = ({ lastCalibratedAt }: GateReport) => (lastCalibratedAt ? iso(lastCalibratedAt + 1) : undefined);

/** Where the decisions begin that may renew a stale calibration; undefined if all may. */
function freshSince({ artefact, fingerprint }: ServedGate, gate: Gate, doer: string, report: GateReport) {
  if (!artefact) return undefined;
  // An expiry asks for newer traffic.
  if (artefact.fingerprint.hash === fingerprint.hash) return artefact.createdAt;
  const stratum = artefact.strata[stratumName(gate.risk, doer)];
  const versions = stratum?.feasible ? stratum.calibratedFor?.versions : undefined;
  // What callers supplied under another version cannot be worked out again.
  const isReplaced = versions && suppliedParts(gate).some((part) => versions[part] !== partOf(gate, part)?.version);
  return isReplaced ? sinceEdit(report) : undefined;
}

/** Over the given doer, or over all. */
function countsOf({ doers, labelled }: GateReport, doer: string | undefined): { checks: number; labelled: number } {
  const counts = { checks: 0, labelled: 0 };
  for (const [name, tally] of doers) {
    if (name !== (doer ?? name)) continue;
    for (const verdict of VERDICTS) counts.checks += tally[verdict];
    counts.labelled += labelled.get(name) ?? 0;
  }
  return counts;
}

/** The one that `calibrate --from-ledger` would take for this doer. */
function chosenSample(samples: SampleProgress[], { risk }: Gate, doer: string | undefined): SampleProgress | undefined {
  const fits = (sample: SampleSummary) => (sample.doer ?? doer) === doer && !(risk.groupLoss && sample.unit === "call");
  return samples.find((sample) => fits(sample) && sample.answered > sample.count / 2);
}

/**
 * What makes a VOID doer VALID, and leaves the others as they are. Calibration counts what has no label as unsafe, so the
 * ledger's labels will do only if they cover a random sample, or all the traffic.
 */
export function mendSteps(
  served: ServedGate,
  voided: Voided,
  report: GateReport,
  { samples, outdated }: LedgerFindings,
): MendStep[] {
  const { doer, labels, isStale } = voided;
  const gate = served.gate as Gate;
  const own = served.isPooled ? undefined : doer;
  const name = shellWord(served.name);
  const ofDoer = own === undefined ? "" : ` --doer ${shellWord(own)}`;
  const calibrate = `npx margingate calibrate ${name}`;
  const advised = labelsAdvised(labels.need);
  const isNearlyAll = (part: number, whole: number) => part >= (1 - tightestShare(gate.risk) / 2) * whole;
  const counts = countsOf(report, own);
  // Imported decisions have labels, and are in no count of checks.
  const isAllCounted = !report.shards.some(({ shard }) => shard === IMPORT_SHARD);

  /** Undefined unless the labels from that time on will do. */
  function onLabels(since: string | undefined): Required<MendStep> | undefined {
    if (labels.have < labels.need || counts.labelled < advised) return undefined;
    if (since === undefined && isAllCounted && isNearlyAll(counts.labelled, counts.checks)) {
      const command = `${calibrate} --from-ledger --all${ofDoer}`;
      return { text: "Calibrate on the ledger, which is labelled throughout.", command };
    }
    const sample = chosenSample(samples, gate, own);
    const isFresh = since === undefined || Date.parse(sample?.since ?? "") >= Date.parse(since);
    // Of a sample of every doer, this one has about its share of the traffic.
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
    // Calibrating on a file drops the doers that it lacks, and only an edit has voided them all.
    ...(isStale && served.artefact?.fingerprint.hash !== served.fingerprint.hash ? [fromFile] : []),
    {
      text: `${whyNotThese}Draw a sample once the ledger has ${size} ${units}. Calibration needs ${labels.need} tasks, but so few certify little.`,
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
