import { basename } from "node:path";
import type { Command } from "commander";
import { buildArtefact } from "../../core/artefact/build.ts";
import { succeed } from "../../core/artefact/succession.ts";
import { type CalibrationResult, calibrate } from "../../core/calibrate/calibrate.ts";
import { episodesNeeded } from "../../core/calibrate/floor.ts";
import type { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import { loadGate } from "../bundle/load.ts";
import { calibrationWarnings, describeCalibration, labelsToAdd } from "../calibration-text.ts";
import { openSources, refuseFailedEvidence, type SourceOptions, withSourceOptions } from "../episode-sources.ts";
import { count } from "../format.ts";
import { useEpisodes } from "../input/episodes.ts";
import { describeBacktests } from "../ledger/backtest-text.ts";
import { describeEpisodes, describeSelections, episodeWarnings } from "../ledger/episodes-text.ts";
import { backtestsOf, describeDrop, objectionsTo } from "../ledger/safeguards.ts";
import { gateWarnings, requireSound } from "../lint/lint.ts";
import { readArtefact, writeArtefact } from "../project/artefacts.ts";
import { artefactFile, TRUSTED_KEYS_FILE } from "../project/layout.ts";
import { withProjectLock } from "../project/lock.ts";
import { gateEnvironment } from "../project/settings.ts";
import { findSigningKey, type SigningKey, trustFirstKey } from "../project/signing-key.ts";
import { EXIT, note, printResult, warn } from "../terminal.ts";

interface CalibrateOptions extends SourceOptions {
  force?: boolean;
  backtest: boolean;
}

async function firstSigningKey(dir: string): Promise<SigningKey> {
  const key = await trustFirstKey(dir);
  note(`The project's first signing key is in ${key.source}. Commit its public half, ${TRUSTED_KEYS_FILE}.`);
  return key;
}

/** For the report. The artefact is committed, so it holds no path of this machine. */
function originOf(
  file: string | undefined,
  { training }: CalibrationResult,
  train?: string,
  ledger?: LedgerEpisodes,
): string {
  const named = (path = "-") => (path === "-" ? "standard input" : `the file ${basename(path)}`);
  const approvals = ledger?.counts.byApproval;
  return [
    ledger ? `the ledger: ${describeSelections(ledger)}` : named(file),
    approvals &&
      `Approvers' answers were taken as labels for ${count(approvals, "episode")}, and people may wave harm through`,
    training &&
      `To train the score, ${count(training.episodes, "other episode")} came from ${train === "ledger" ? "the ledger" : named(train)}`,
  ]
    .filter(Boolean)
    .join(". ");
}

function describeTraining({ episodes, overlapping }: NonNullable<CalibrationResult["training"]>): string {
  const leftOut =
    overlapping > 0
      ? ` ${count(overlapping, "more was", "more were")} left out, as their tasks set the threshold.`
      : "";
  return `For training, ${count(episodes, "labelled episode")}.${leftOut}`;
}

/** The result without its bulk, which is in the artefact. */
function briefly({ strata, ...rest }: CalibrationResult) {
  const brief = Object.entries(strata).map(([doer, stratum]) => {
    if (!stratum.feasible) return [doer, stratum];
    const { reference: _reference, curve: _curve, weights: _weights, calibratedFor: _for, ...kept } = stratum;
    return [doer, kept];
  });
  return { ...rest, strata: Object.fromEntries(brief) };
}

async function run(name: string, file: string | undefined, options: CalibrateOptions): Promise<void> {
  const dir = process.cwd();
  const loaded = await loadGate(dir, name);
  const { gate } = loaded;
  // These come first, so that a missing key or a misspelt field does not waste a long run.
  await withProjectLock(dir, () => findSigningKey(dir));
  await requireSound([loaded]);
  const mistakes = gateWarnings(gate);
  mistakes.forEach(warn);
  const { seed, allowFailures, force } = options;
  const settings = { seed, allowFailures, allowInverted: force, env: await gateEnvironment(dir) };
  const today = { ...loaded, env: settings.env };
  const sources = await openSources(today, file, options);
  const { main, training, evidence } = sources;
  const train = training?.episodes;
  const result = await useEpisodes(main, (episodes) => calibrate(gate, episodes, { ...settings, train }), training);
  refuseFailedEvidence(sources, options);

  const { ledger } = main;
  const feasible = Object.values(result.strata).some((stratum) => stratum.feasible);
  const body = buildArtefact(loaded, result, Date.now(), originOf(file, result, options.train, ledger));
  // The artefact and the key are read only now, since another command may have replaced them during the run.
  const { kept, lost, drops, refusals, written } = await withProjectLock(dir, async () => {
    const { artefact: previous } = await readArtefact(dir, name);
    // When nothing is written, every doer keeps what it has.
    const succession = succeed(previous, body, loaded, ledger !== undefined || !feasible);
    const refusals = feasible && ledger && !force ? await objectionsTo(succession, name, gate, options) : [];
    if (!feasible || refusals.length > 0) return { ...succession, refusals, written: null };
    const { privateKey } = (await findSigningKey(dir)) ?? (await firstSigningKey(dir));
    return { ...succession, refusals, written: await writeArtefact(dir, name, succession.body, privateKey) };
  });
  const warnings = [...(ledger ? episodeWarnings(ledger) : []), ...calibrationWarnings(result)];

  let artefact = null;
  let ending = [...refusals, `No artefact was written.${feasible ? " If that is what you mean, add --force." : ""}`];
  if (written) {
    warnings.push(
      ...lost.map((doer) => `"${doer}" was calibrated in the artefact that this replaces, and is not now.`),
      ...drops.map(describeDrop),
    );
    const { id, expiresAt } = written;
    artefact = { path: artefactFile(name), id, expiresAt };
    ending = [
      ...kept.map((doer) => `"${doer}" keeps its thresholds and its drift state.`),
      `Wrote ${artefact.path} (${id})${expiresAt ? `, valid until ${expiresAt}` : ""}.`,
    ];
  } else process.exitCode = EXIT.void;

  // The decisions that were not calibrated on lack the evidence.
  const backtests =
    feasible && ledger && options.backtest && !evidence
      ? await backtestsOf(today, result, ledger, options, warnings)
      : undefined;
  const paragraphs = [
    ledger && describeEpisodes(ledger),
    [evidence?.describe(), result.training && describeTraining(result.training)].filter(Boolean).join("\n"),
    feasible && `Calibrated ${name} on ${count(result.episodes, "episode")}.`,
    describeCalibration(gate.risk, result.strata, kept) ||
      `Calibration is infeasible: it needs ${episodesNeeded(gate)} episodes, and there are none.`,
    ledger && labelsToAdd(name, gate.risk, result.strata).join("\n"),
    backtests && describeBacktests(backtests, gate.drift),
    ending.join("\n"),
  ];
  const data = {
    gate: name,
    feasible,
    risk: gate.risk,
    ...briefly(result),
    ledger: ledger?.summary,
    evidence: evidence?.counts,
    backtest: backtests,
  };
  const notes = { kept, refusals, warnings: [...mistakes, ...warnings] };
  printResult(options, { ...data, ...notes, artefact }, paragraphs.filter(Boolean).join("\n\n"));
  warnings.forEach(warn);
}

export function register(program: Command): void {
  const command = program
    .command("calibrate")
    .description("set a gate's thresholds from labelled episodes, and write its signed artefact")
    .argument("<gate>")
    .option(
      "--train <file>",
      'fit a learned score on these other labels, fair or not; "ledger" for all of the ledger\'s',
    )
    .option("--no-backtest", "do not play the ledger's scores past the drift alarm")
    .option("--force", "write it even if it certifies far less than the last, voids a doer, or has an inverted score");
  withSourceOptions(command).action(run);
}
