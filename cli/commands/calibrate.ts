import { basename } from "node:path";
import type { Command } from "commander";
import { buildArtefact } from "../../core/artefact/build.ts";
import { mergeWithPrevious } from "../../core/artefact/update.ts";
import { type CalibrationResult, calibrate } from "../../core/calibrate/calibrate.ts";
import { episodesNeeded } from "../../core/calibrate/floor.ts";
import type { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import { loadGate } from "../bundle/load.ts";
import { nextStep, summariseCalibration, summariseLedger } from "../calibration-summary.ts";
import { calibrationWarnings, describeCalibration, labelsToAdd } from "../calibration-text.ts";
import { openSources, refuseFailedEvidence, type SourceOptions, withSourceOptions } from "../episode-sources.ts";
import { count } from "../format.ts";
import { helpFooter } from "../help.ts";
import { useEpisodes } from "../input/episodes.ts";
import { describeBacktests } from "../ledger/backtest-text.ts";
import { describeEpisodes, describeSelections, episodeWarnings } from "../ledger/episodes-text.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import { backtestsOf, describeDrop, reasonsToNeedForce } from "../ledger/safeguards.ts";
import { countUnusedLabels, describeUnusedLabels } from "../ledger/unused-labels.ts";
import { gateWarnings, requireNoLintErrors } from "../lint/lint.ts";
import { readArtefact, writeArtefact } from "../project/artefacts.ts";
import { artefactFile, TRUSTED_KEYS_FILE } from "../project/layout.ts";
import { withProjectLock } from "../project/lock.ts";
import { gateEnvironment } from "../project/settings.ts";
import { findSigningKey, type SigningKey, trustFirstKey } from "../project/signing-key.ts";
import { EXIT, note, printResult, warn } from "../terminal.ts";

interface CalibrateOptions extends SourceOptions {
  force?: boolean;
  backtest: boolean;
  verbose?: boolean;
}

const lines = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join("\n");

async function firstSigningKey(dir: string): Promise<SigningKey> {
  const key = await trustFirstKey(dir);
  note(`The project's first signing key is in ${key.source}. Commit its public key, in ${TRUSTED_KEYS_FILE}.`);
  return key;
}

/** Says where the episodes came from, for the report. The artefact is committed, so this includes no local path. */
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
      ? ` ${count(overlapping, "more was", "more were")} left out, because their tasks are used to set the threshold.`
      : "";
  return `The score was trained on ${count(episodes, "labelled episode")}.${leftOut}`;
}

/** The result without its large arrays, which are in the artefact. */
function withoutArrays({ strata, ...rest }: CalibrationResult) {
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
  await requireNoLintErrors([loaded]);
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
  // With "--train ledger", the labels outside a sample train the score.
  const unusedLabels =
    ledger && options.train !== "ledger"
      ? await countUnusedLabels(new RemoteLedger(name, options), ledger.selections)
      : undefined;
  const unused = unusedLabels ? describeUnusedLabels(unusedLabels) : undefined;
  const feasible = Object.values(result.strata).some((stratum) => stratum.feasible);
  const body = buildArtefact(loaded, result, Date.now(), originOf(file, result, options.train, ledger));
  // The artefact and the key are read only now, since another command may have replaced them during the run.
  const { kept, lost, drops, refusals, written } = await withProjectLock(dir, async () => {
    const { artefact: previous } = await readArtefact(dir, name);
    // When nothing is written, every doer keeps its current thresholds.
    const succession = mergeWithPrevious(previous, body, loaded, ledger !== undefined || !feasible);
    const refusals = feasible && ledger && !force ? await reasonsToNeedForce(succession, name, gate, options) : [];
    if (!feasible || refusals.length > 0) return { ...succession, refusals, written: null };
    const { privateKey } = (await findSigningKey(dir)) ?? (await firstSigningKey(dir));
    return { ...succession, refusals, written: await writeArtefact(dir, name, succession.body, privateKey) };
  });
  const warnings = [...(ledger ? episodeWarnings(ledger) : []), ...calibrationWarnings(result)];

  let artefact = null;
  let ending = [...refusals, `No artefact was written.${feasible ? " To write it anyway, add --force." : ""}`];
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

  // The backtest reads decisions outside the calibration too, and --evidence was not run for those.
  const backtests =
    feasible && ledger && options.backtest && !evidence
      ? await backtestsOf(today, result, ledger, options, warnings)
      : undefined;
  const noEpisodes = `Calibration is infeasible: it needs ${episodesNeeded(gate)} episodes, and there are none.`;
  const missingLabels = ledger ? labelsToAdd(name, gate.risk, result.strata) : [];
  const alarms = Object.entries(backtests ?? {}).filter(([, { latched }]) => latched);
  const paragraphs = options.verbose
    ? [
        lines(ledger && describeEpisodes(ledger), unused),
        lines(evidence?.describe(), result.training && describeTraining(result.training)),
        feasible && `Calibrated ${name} on ${count(result.episodes, "episode")}.`,
        describeCalibration(gate.risk, result.strata, kept) || noEpisodes,
        lines(...missingLabels),
        backtests && describeBacktests(backtests, gate.drift),
        lines(...ending),
      ]
    : [
        lines(
          summariseCalibration(gate, result.strata, kept) || noEpisodes,
          ...missingLabels,
          ledger && summariseLedger(ledger),
          unused,
          evidence?.describe(),
          describeBacktests(Object.fromEntries(alarms), gate.drift),
        ),
        lines(...ending, written && nextStep(ledger !== undefined)),
      ];
  const data = {
    gate: name,
    feasible,
    risk: gate.risk,
    ...withoutArrays(result),
    ledger: ledger?.summary,
    unusedLabels,
    evidence: evidence?.counts,
    backtest: backtests,
  };
  const notes = { kept, refusals, warnings: [...mistakes, ...warnings] };
  printResult(options, { ...data, ...notes, artefact }, paragraphs.filter(Boolean).join("\n\n"));
  warnings.forEach(warn);
}

const HELP = helpFooter(
  ["calibrate tank gates/tank/episodes.jsonl", "calibrate refunds --from-ledger --verbose"],
  `--from-ledger needs a key with the scopes "read" and "label".

A gate's remote parts get the variables in wrangler.toml, the secrets in
.dev.vars and this process's environment. The later ones take precedence.

The exit code is 3 if no doer can be calibrated, or if the result needs --force.`,
);

export function register(program: Command): void {
  const command = program
    .command("calibrate")
    .description("set a gate's thresholds from labelled episodes, and write its signed artefact")
    .argument("<gate>")
    .option(
      "--train <file>",
      'fit a learned score on the labels in this file, which need not be a random sample; "ledger" uses every label in the ledger',
    )
    .option("--no-backtest", "do not test whether the ledger's past traffic would raise the drift alarm")
    .option(
      "--force",
      "write the artefact even if it certifies far less than the last one, makes a doer VOID, or has an inverted score",
    )
    .option("--verbose", "also print the thresholds, the score's AUROC and the tables by doer and action");
  withSourceOptions(command).addHelpText("after", HELP).action(run);
}
