import { existsSync } from "node:fs";
import type { Command } from "commander";
import { loadAnyGate } from "../bundle/load.ts";
import { helpFooter } from "../help.ts";
import { readCases } from "../input/cases.ts";
import { casesFile, gateNames, requireGate } from "../project/layout.ts";
import { gateEnvironment } from "../project/settings.ts";
import { caseWarnings, describeResults, totalsOf } from "../regression/cases-text.ts";
import { type GateResult, runCases } from "../regression/run-cases.ts";
import { EXIT, type JsonOption, jsonOption, note, printResult, warn } from "../terminal.ts";

const FORM = 'Each line is {"name": …, "check": {…}, "expect": {"decision": …}}.';

async function test(asked: string[], options: JsonOption): Promise<void> {
  const dir = process.cwd();
  for (const name of asked) requireGate(dir, name);
  const names = asked.length > 0 ? [...new Set(asked)] : gateNames(dir);
  const untested = names.filter((name) => !existsSync(casesFile(name)));
  if (untested.length === names.length || (asked.length > 0 && untested.length > 0)) {
    throw new Error(`there is no ${untested.map(casesFile).join(" or ")}. ${FORM}`);
  }
  const suites = [];
  for (const name of names.filter((each) => !untested.includes(each))) {
    const loaded = await loadAnyGate(dir, name);
    suites.push({ loaded, cases: await readCases(loaded) });
  }

  const env = await gateEnvironment(dir);
  const gates: GateResult[] = [];
  for (const { loaded, cases } of suites) gates.push(await runCases(dir, loaded, cases, env));
  const all = gates.flatMap(({ cases }) => cases);
  const totals = totalsOf(all);
  const warnings = [
    ...untested.map((name) => `${name} was not tested: there is no ${casesFile(name)}.`),
    ...gates.flatMap(caseWarnings),
  ];
  const ok = totals.failed === 0 && totals.passed > 0;
  printResult(options, { ok, ...totals, gates, warnings }, describeResults(gates));
  warnings.forEach(warn);
  if (ok) return;
  if (totals.failed === 0)
    note("error: no case was run, since all of them need a calibration. Run margingate calibrate first.");
  const wantsCalibration = all.every(({ result, actual }) => result !== "failed" || actual?.whyVoid !== undefined);
  process.exitCode = wantsCalibration ? EXIT.void : EXIT.error;
}

const HELP = helpFooter(
  ["test refunds"],
  `Each line of cases.jsonl is a JSON object with these fields:
  name              what the case is called in the results
  check             the request; its context replaces the gate's snapshot, if any
  expect            {decision, reasonCode?, candidate?}
  session           for a gate with a world: {actors, state, ageMs?, inFlight?}
  needsCalibration  true to skip the case while the gate has no artefact

Cases use the artefact on disk, and treat every budget as unused.

The exit code is 1 if a case fails or there are no cases. It is 3 if the only
problem is a missing or stale calibration.`,
);

export function register(program: Command): void {
  program
    .command("test [gates...]")
    .description("check that each case in gates/NAME/cases.jsonl gets the answer it expects, without a worker")
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(test);
}
