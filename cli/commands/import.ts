import { type Command, Option } from "commander";
import { maskText } from "../../core/ledger/secrets.ts";
import { type EvidenceOptions, evidenceOf, withEvidenceOptions } from "../evidence/options.ts";
import { addToExcerpts } from "../evidence/sources.ts";
import { count } from "../format.ts";
import { openText, type TextInput } from "../input/text.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import type { LogFilter } from "../logs/excerpts.ts";
import { FORMATS, type Format, readLogs } from "../logs/read.ts";
import { Upload } from "../logs/upload.ts";
import { encodingOption, repeated } from "../options.ts";
import { progressBar } from "../progress.ts";
import { EXIT, type JsonOption, jsonOption, note, printResult } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions } from "../worker-options.ts";

const PROBLEMS_NAMED = 100;
/** If the worker refuses this many calls before it accepts any, it would refuse the rest too. */
const REFUSALS_BEFORE_GIVING_UP = 50;

interface ImportOptions extends LogFilter, EvidenceOptions, WorkerOptions, JsonOption {
  format: Format;
  encoding?: string;
}

async function run(gate: string, files: string[], options: ImportOptions): Promise<void> {
  const ledger = new RemoteLedger(gate, options);
  // An empty import reveals a wrong address, key or gate before any evidence command runs.
  const { hidden } = await ledger.import([]);
  const evidence = await evidenceOf(gate, hidden, options);
  const problems: { place: string; problem: string }[] = [];
  const counts = { passedOver: 0, unreadable: 0 };
  function report(place: string, said: string): void {
    if (counts.unreadable++ >= PROBLEMS_NAMED) return;
    const problem = maskText(said);
    problems.push({ place, problem });
    note(`error: ${place}: ${problem}`);
  }
  let refused = 0;
  const upload: Upload = new Upload(
    ledger,
    (batch) => evidence && addToExcerpts(evidence, batch),
    (place, problem) => {
      report(place, problem);
      const taken = upload.counts.imported + upload.counts.repeated;
      if (++refused >= REFUSALS_BEFORE_GIVING_UP && taken === 0)
        throw new Error(`the worker refused the first ${refused} calls. Fix the errors above, and import again.`);
    },
  );
  async function* inputs(): AsyncGenerator<TextInput> {
    for (const file of files)
      yield openText(file, { encoding: options.encoding, progress: progressBar(`Importing ${file}`) });
  }
  for await (const item of readLogs(inputs(), options.format, options)) {
    if (item === "passed over") counts.passedOver++;
    else if ("problem" in item) report(item.place, item.problem);
    else await upload.add(item);
  }
  await upload.end();

  const { imported, repeated } = upload.counts;
  const { passedOver, unreadable } = counts;
  const isEmpty = imported + repeated === 0;
  const failed = evidence?.counts.failed ?? 0;
  const sentences = [
    `Imported ${count(imported, "call")} into ${gate}.`,
    repeated > 0 && `${count(repeated, "was", "were")} there already.`,
    passedOver > 0 && `${count(passedOver, "was", "were")} left out by --tool, or run by the model's provider.`,
    unreadable > 0 && `${count(unreadable, "call or line", "calls or lines")} could not be read.`,
    unreadable > PROBLEMS_NAMED && `The first ${PROBLEMS_NAMED} are named above.`,
    isEmpty && passedOver === 0 && `Check that the log has tool calls, and that its format is ${options.format}.`,
    evidence?.describe(),
    evidence &&
      failed + repeated > 0 &&
      "To add evidence to calls that are in the ledger without it, give the same --evidence to calibrate.",
  ];
  const result = { gate, imported, repeated, ...counts, problems, evidence: evidence?.counts };
  printResult(options, result, sentences.filter(Boolean).join(" "));
  if (isEmpty || unreadable + failed > 0) process.exitCode = EXIT.error;
}

export function register(program: Command): void {
  const command = program
    .command("import")
    .description("put the tool calls of an agent's logs in a worker's ledger; run it again to resume")
    .argument("<gate>")
    .argument("<files...>", 'JSON Lines or JSON; "-" for standard input')
    .addOption(
      new Option("--format <name>", "the format of the logs").choices(Object.keys(FORMATS)).makeOptionMandatory(),
    )
    .option("--doer <name>", 'the agent that made the calls, named as in its live checks (default: "default")')
    .option("--tool <pattern>", 'import only the tools that match; "*" matches any text (repeatable)', repeated)
    .addOption(encodingOption())
    .addOption(jsonOption());
  withWorkerOptions(withEvidenceOptions(command)).action(run);
}
