import type { Command } from "commander";
import type { RefusedOutcome } from "../../core/api/replies.ts";
import { LIMITS } from "../../core/limits.ts";
import { count } from "../format.ts";
import { openText } from "../input/text.ts";
import { readLabels } from "../ledger/read-labels.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import { type InputOptions, withInputOptions } from "../options.ts";
import { EXIT, type JsonOption, jsonOption, note, printResult } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions } from "../worker-options.ts";

/** Half the worker's limit, so that a batch with long family names still fits in a request's body. */
const BATCH = LIMITS.outcomes / 2;

type Refusal = Omit<RefusedOutcome, "index"> & { line: number | undefined };
type LabelOptions = WorkerOptions & InputOptions & JsonOption;

async function run(gate: string, file: string, options: LabelOptions): Promise<void> {
  const ledger = new RemoteLedger(gate, options);
  const input = await openText(file, { encoding: options.encoding });
  const { outcomes, ambiguous, blank, missing } = await readLabels(input, gate, options);
  if (outcomes.length + ambiguous.length === 0)
    throw new Error(`${input.name} contains no label. Write yes or no under "unsafe".`);

  const result = { gate, recorded: 0, repeated: 0, blank, refused: [] as Refusal[] };
  function refuse(refusal: Refusal): void {
    result.refused.push(refusal);
    note(`error: ${input.name}, line ${refusal.line}: ${refusal.detail}`);
  }
  for (const { line, value } of ambiguous)
    refuse({
      line,
      callId: value.callId,
      code: "AmbiguousCall",
      detail: "another row gives this callId a different label",
    });
  for (let start = 0; start < outcomes.length; start += BATCH) {
    const batch = outcomes.slice(start, start + BATCH);
    const { recorded, repeated, refused } = await ledger.label(batch.map(({ value }) => value));
    result.recorded += recorded;
    result.repeated += repeated;
    for (const { index, ...refusal } of refused) refuse({ line: batch[index]?.line, ...refusal });
  }
  const rest = [
    result.repeated > 0 && `${result.repeated} already had the same label.`,
    missing > 0 &&
      `${count(missing, "row is", "rows are")} blank. A call that needs a label and has none counts as unsafe.`,
    result.refused.length > 0 && `${count(result.refused.length, "was", "were")} refused.`,
    result.refused.some(({ code }) => code === "AmbiguousCall") &&
      "To tell apart calls that share an id, add a column named group, turn, name or doer. If your column has another header, use --column turn=HEADER.",
  ].filter((sentence) => sentence !== false);
  printResult(options, result, [`Recorded ${count(result.recorded, "label")}.`, ...rest].join(" "));
  if (result.refused.length > 0) process.exitCode = EXIT.error;
}

export function registerLabel(ledger: Command): void {
  withInputOptions(withWorkerOptions(ledger.command("label")))
    .description("send the labels in a reviewed sheet to the ledger")
    .argument("<gate>")
    .argument(
      "[file]",
      'CSV with the columns unsafe and decisionId, or callId and any of group, turn, name and doer; "-" for standard input',
      "-",
    )
    .addOption(jsonOption())
    .action(run);
}
