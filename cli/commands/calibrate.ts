import { type Command, Option } from "commander";
import { buildArtefact } from "../../core/artefact/build.ts";
import { type CalibrationResult, calibrate } from "../../core/calibrate/calibrate.ts";
import { episodesNeeded } from "../../core/calibrate/floor.ts";
import type { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import { loadGate } from "../bundle/load.ts";
import { calibrationWarnings, describeCalibration } from "../calibration-text.ts";
import { count } from "../format.ts";
import { type EpisodeSource, episodeFile, useEpisodes } from "../input/episodes.ts";
import { describeEpisodes, episodeWarnings } from "../ledger/episodes-text.ts";
import { ledgerSource, namesSelection, type SelectionOptions, withSelectionOptions } from "../ledger/source.ts";
import { type EpisodeOptions, withEpisodeOptions } from "../options.ts";
import { calibratedDoers, writeArtefact } from "../project/artefacts.ts";
import { artefactFile, TRUSTED_KEYS_FILE } from "../project/layout.ts";
import { gateEnvironment } from "../project/settings.ts";
import { findSigningKey, type SigningKey, trustFirstKey } from "../project/signing-key.ts";
import { EXIT, note, printResult, warn } from "../terminal.ts";

interface CalibrateOptions extends EpisodeOptions, SelectionOptions {
  fromLedger?: boolean;
}

function misuse(file: string | undefined, options: CalibrateOptions): string | undefined {
  if (options.fromLedger) return file === undefined ? undefined : "give a file or --from-ledger, not both";
  if (file === undefined) return "missing required argument 'file', or --from-ledger";
  return namesSelection(options) ? "--all, --sample, --since, --until and --doer go with --from-ledger" : undefined;
}

async function firstSigningKey(dir: string): Promise<SigningKey> {
  const key = await trustFirstKey(dir);
  note(`The project's first signing key is in ${key.source}. Commit its public half, ${TRUSTED_KEYS_FILE}.`);
  return key;
}

/** The result without its bulk, which is in the artefact. */
function briefly({ strata, ...rest }: CalibrationResult) {
  const brief = Object.entries(strata).map(([doer, stratum]) => {
    if (!stratum.feasible) return [doer, stratum];
    const { reference: _reference, curve: _curve, weights: _weights, ...kept } = stratum;
    return [doer, kept];
  });
  return { ...rest, strata: Object.fromEntries(brief) };
}

async function run(name: string, file: string | undefined, options: CalibrateOptions, command: Command): Promise<void> {
  const problem = misuse(file, options);
  if (problem) command.error(`error: ${problem}`);
  const dir = process.cwd();
  const loaded = await loadGate(dir, name);
  const { gate } = loaded;
  // Looked for first, so that a missing key does not waste a long run.
  const key = await findSigningKey(dir);
  const settings = { seed: options.seed, allowFailures: options.allowFailures, env: await gateEnvironment(dir) };
  const source: EpisodeSource & { ledger?: LedgerEpisodes } =
    file === undefined
      ? await ledgerSource({ ...loaded, env: settings.env }, options)
      : await episodeFile(file, gate, options.column);
  const result = await useEpisodes(source, (episodes) => calibrate(gate, episodes, settings));

  const { ledger } = source;
  const origin = ledger ? `${describeEpisodes(ledger)}\n\n` : "";
  const feasible = Object.values(result.strata).some((stratum) => stratum.feasible);
  const data = { gate: name, feasible, risk: gate.risk, ...briefly(result), ledger: ledger?.summary };
  const description = describeCalibration(gate.risk, result.strata);
  const warnings = [...(ledger ? episodeWarnings(ledger) : []), ...calibrationWarnings(result)];
  if (feasible) {
    const dropped = (await calibratedDoers(dir, name)).filter((doer) => !result.strata[doer]?.feasible);
    warnings.push(
      ...dropped.map((doer) => `"${doer}" was calibrated in the artefact that this replaces, and is not now.`),
    );
    const { privateKey } = key ?? (await firstSigningKey(dir));
    const { id, expiresAt } = await writeArtefact(dir, name, buildArtefact(loaded, result, Date.now()), privateKey);
    const path = artefactFile(name);
    const wrote = `Wrote ${path} (${id})${expiresAt ? `, valid until ${expiresAt}` : ""}.`;
    const text = `${origin}Calibrated ${name} on ${count(result.episodes, "episode")}.\n\n${description}\n\n${wrote}`;
    printResult(options, { ...data, artefact: { path, id, expiresAt } }, text);
  } else {
    const why =
      description || `Calibration is infeasible: it needs ${episodesNeeded(gate)} episodes, and there are none.`;
    printResult(options, { ...data, artefact: null }, `${origin}${why}\nNo artefact was written.`);
    process.exitCode = EXIT.void;
  }
  warnings.forEach(warn);
}

export function register(program: Command): void {
  const command = program
    .command("calibrate")
    .description("set a gate's thresholds from labelled episodes, and write its signed artefact")
    .argument("<gate>")
    .argument("[file]", 'JSON Lines or, for a score gate, CSV; "-" for standard input')
    .addOption(
      new Option("--from-ledger", "from a worker's labelled samples, or else all its decisions").conflicts("column"),
    )
    .addOption(new Option("--all", "every decision in the ledger, even if there are samples").conflicts("sample"));
  withEpisodeOptions(withSelectionOptions(command)).action(run);
}
