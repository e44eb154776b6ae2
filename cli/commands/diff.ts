import type { Command } from "commander";
import { isCounted } from "../../core/controls/costs.ts";
import { changedRisk } from "../../core/decide/calibrated-for.ts";
import { hasRemotePart } from "../../core/decide/parts.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import { mapInOrder } from "../../core/in-order.ts";
import { toJson } from "../../core/json.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import { type Change, diff } from "../../core/regression/diff.ts";
import { rejudging } from "../../core/regression/rejudge.ts";
import { loadAnyGate } from "../bundle/load.ts";
import { type EvidenceOptions, evidenceOf, withEvidenceOptions } from "../evidence/options.ts";
import { amendRecords } from "../evidence/sources.ts";
import { helpFooter } from "../help.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import { askedSelection, type SelectionOptions, withSelectionOptions } from "../ledger/source.ts";
import { type ArtefactOnDisk, ownArtefact } from "../project/artefacts.ts";
import { gateEnvironment } from "../project/settings.ts";
import { describeChange, describeStopped, describeSummary, type ListedChange } from "../regression/diff-text.ts";
import { LabelTally, labelOf } from "../regression/label-tally.ts";
import { printSpooled } from "../regression/spool.ts";
import { type JsonOption, jsonOption, note, printable } from "../terminal.ts";

const REMOTE_CALLS_AT_ONCE = 8;
const NOT_COUNTED =
  'Budgets and attempts are not counted again, so an edit to their limits does not show here, and "Was" is the answer before they were applied.';

function calibrationNotes(gate: AnyGate, disk: ArtefactOnDisk, stale: string | null): string[] {
  if (gate.kind === "rule") return [];
  if (!disk.artefact) return [`The gate on disk is VOID, and certifies nothing by score: ${disk.why}.`];
  if (!stale) return [];
  const notes = [
    `The gate must be calibrated again before it is deployed: ${stale}. ` +
      "These answers use the artefact's current thresholds, which a new calibration may change.",
  ];
  const risk = changedRisk(disk.artefact.risk, gate.risk);
  return risk ? [...notes, `${risk}. The effect of that change shows only after calibrating.`] : notes;
}

async function run(name: string, options: SelectionOptions & EvidenceOptions & JsonOption): Promise<void> {
  const dir = process.cwd();
  const today = { ...(await loadAnyGate(dir, name)), env: await gateEnvironment(dir) };
  const disk = await ownArtefact(dir, name);
  const rejudge = rejudging(today, disk.artefact, Date.now());
  const evidence = await evidenceOf(name, today.gate.audit, options);
  const selection = await askedSelection(
    new RemoteLedger(name, { ...options, transcripts: Boolean(evidence) }),
    options,
  );
  const amend = evidence && amendRecords(evidence, today.gate, true);
  const records = amend
    ? mapInOrder(selection.records(), amend.atOnce, async (record) => (await amend.record(record)) ?? record)
    : selection.records();
  const isRemote = hasRemotePart(today.gate);
  if (isRemote)
    note(
      "The gate's remote parts are called again for each decision. To make fewer calls, narrow the range with --since.",
    );

  const tally = new LabelTally(today.gate);
  /** For each change that has been judged and not yet listed. */
  const details = new Map<string, Pick<ListedChange, "label" | "group">>();
  async function judge(record: DecisionRecord) {
    const judgement = await rejudge.judge(record);
    tally.add(record, judgement);
    if (judgement.result === "changed") details.set(record.id, { label: labelOf(record), group: record.group });
    return judgement;
  }

  // The summary comes first, and there may be more changes than fit in memory.
  await printSpooled(async (write) => {
    let listed = 0;
    function list(found: Change) {
      const change = { ...found, ...details.get(found.id) };
      details.delete(found.id);
      return write(
        options.json ? `${listed++ > 0 ? "," : ""}\n    ${toJson(change)}` : `\n${printable(describeChange(change))}`,
      );
    }
    const summary = await diff({ ...rejudge, judge }, records, isRemote ? REMOTE_CALLS_AT_ONCE : 1, list);
    const notes = calibrationNotes(today.gate, disk, rejudge.stale);
    if (evidence) notes.push(evidence.describe());
    if (isCounted(today.gate)) notes.push(NOT_COUNTED);
    if (selection.pruned > 0) notes.push(`The ledger no longer has ${selection.pruned} of the sample's decisions.`);
    if (!options.json) {
      if (summary.changed > 0) await write("\n");
      return `${printable([...describeStopped(tally), describeSummary(name, summary), ...notes].join("\n\n"))}\n`;
    }
    await write("\n  ]\n}\n");
    const artefact =
      disk.artefact && today.gate.kind !== "rule" ? { id: disk.artefact.id, stale: rejudge.stale } : null;
    const head = toJson({ gate: name, artefact, ...summary, labelled: tally.counts, notes, changes: [] }, 2);
    return head.slice(0, head.lastIndexOf("]"));
  });
}

const HELP = helpFooter(
  ["diff refunds --since 7d"],
  `A decision is listed if its reason, candidate or probe would change. Enforcement
modes, approval tokens and halts do not hide a change. Budgets and attempts are
not counted again, so a change to their limits does not show. Decisions that
cannot be judged, such as those with redacted inputs, are counted by cause.
The gate's remote parts are called again for each decision.

The key needs the scope "read". The exit code is 0 even if decisions change.`,
);

export function register(program: Command): void {
  const command = program
    .command("diff <gate>")
    .description("list the ledger's decisions that the gate and artefact on disk would change")
    .addOption(jsonOption());
  withEvidenceOptions(withSelectionOptions(command)).addHelpText("after", HELP).action(run);
}
