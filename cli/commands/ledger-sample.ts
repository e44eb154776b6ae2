import { createWriteStream, existsSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import type { GateSummary } from "../../core/api/replies.ts";
import { stratumName } from "../../core/calibrate/load.ts";
import { isFirstStage, taskOfRecord } from "../../core/episodes/calls.ts";
import type { Range, Sample } from "../../core/episodes/selection.ts";
import { LIMITS } from "../../core/limits.ts";
import { count, table } from "../format.ts";
import { describeRange, RANGE_OPTIONS, rangeOf, withRangeOptions } from "../ledger/options.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import { reviewSheet, rowsToLabel } from "../ledger/review-sheet.ts";
import { approvalsOption } from "../ledger/source.ts";
import { wholeNumber } from "../options.ts";
import { type JsonOption, jsonOption, note, printResult, warn } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions } from "../worker-options.ts";

const USUAL_SIZE = 200;

interface SampleOptions extends Range, WorkerOptions, JsonOption {
  size?: number;
  id?: string;
  list?: boolean;
  out?: string;
  approvalsAsLabels?: boolean;
}

const labelsNeeded = ({ doers }: GateSummary) => Math.max(...doers.map(({ labels }) => labels.need));

function warnOfSmallStrata({ decisions }: Sample, status: GateSummary): void {
  if (!status.risk) return;
  const tasks = new Map<string, Set<string>>();
  for (const record of decisions.filter(isFirstStage)) {
    const name = stratumName(status.risk, record.doer);
    tasks.set(name, (tasks.get(name) ?? new Set<string>()).add(taskOfRecord(record)));
  }
  const need = labelsNeeded(status);
  for (const [name, { size }] of tasks) {
    if (size < need) warn(`The sample has ${count(size, "task")} of "${name}", and calibrating it needs ${need}.`);
  }
}

async function draw(ledger: RemoteLedger, options: SampleOptions): Promise<Sample> {
  const range = rangeOf(options);
  const status = await ledger.status();
  const { size = Math.min(Math.max(USUAL_SIZE, labelsNeeded(status)), LIMITS.sampleDecisions) } = options;
  const sample = await ledger.sample((await ledger.draw({ ...range, size })).id);
  warnOfSmallStrata(sample, status);
  return sample;
}

async function list(ledger: RemoteLedger, options: SampleOptions): Promise<void> {
  const samples = await ledger.samples();
  const rows = samples.map((sample) => [
    ...[sample.id, sample.drawnAt, sample.drawnBy],
    `${count(sample.count, "decision")}${describeRange(sample)}`,
  ]);
  printResult(options, { samples }, table(rows, 4) || "No sample has been drawn.");
}

async function run(gate: string, options: SampleOptions): Promise<void> {
  const { id, out, json } = options;
  const ledger = new RemoteLedger(gate, options);
  if (options.list) return list(ledger, options);
  if (out && existsSync(out))
    throw new Error(`${out} is there already, and may contain someone's labels. Give --out another name.`);
  const { summary, decisions, pruned } = await (id === undefined ? draw(ledger, options) : ledger.sample(id));
  const countsAllHarm = (await ledger.status()).risk?.ofUnsafe !== undefined;
  const sheet = reviewSheet(decisions, countsAllHarm);
  // Excel reads a file as UTF-8 only if it starts with a byte-order mark.
  if (out) await pipeline(["\ufeff", ...sheet], createWriteStream(out, { flags: "wx" }));
  if (json) printResult(options, { ...summary, pruned, decisions }, "");
  else if (!out) await pipeline(sheet, process.stdout, { end: false });
  if (pruned > 0)
    warn(
      `${count(pruned, "decision")} of this sample can no longer be read, having been pruned. Draw a new sample to replace them.`,
    );
  note(`Sample ${summary.id}: ${count(decisions.length, "decision")}${describeRange(summary)}.`);
  const { needed, labelled } = rowsToLabel(decisions, countsAllHarm);
  const done =
    labelled > 0 ? ` Of those, ${count(labelled, "has", "have")} a label already, shown under "saidSoFar".` : "";
  note(`${count(needed, "row needs", "rows need")} a label.${done} The sheet lists such rows first.`);
  note(
    `Write yes or no under "unsafe" wherever "needsLabel" is yes, then run: margingate ledger label ${gate} ${out ?? "FILE"}`,
  );
}

export function registerSample(ledger: Command): void {
  const drawing = ["size", ...RANGE_OPTIONS];
  const command = ledger
    .command("sample <gate>")
    .description("draw decisions at random for people to label, and print them as CSV")
    .option(
      "-n, --size <n>",
      `how many calls, or tasks if the gate has groupLoss (default: ${USUAL_SIZE}, or what calibration needs if that is more)`,
      wholeNumber(1, LIMITS.sampleDecisions),
    );
  withWorkerOptions(withRangeOptions(command))
    .option("--out <file>", "write a new file, which Excel reads as UTF-8")
    .addOption(
      approvalsOption("do not ask for labels of calls that an approver has answered; give calibrate this option too"),
    )
    .addOption(new Option("--id <id>", "print an earlier sample again").conflicts(drawing))
    .addOption(new Option("--list", "list the samples drawn so far").conflicts([...drawing, "id", "out"]))
    .addOption(jsonOption())
    .action(run);
}
