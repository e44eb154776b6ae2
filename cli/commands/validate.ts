import type { Command } from "commander";
import { loadProject } from "../bundle/worker.ts";
import { helpFooter } from "../help.ts";
import { gateErrors, gateWarnings } from "../lint/lint.ts";
import { checkArtefacts, describeFinding, isValid } from "../project/artefacts.ts";
import { requireGate } from "../project/layout.ts";
import { EXIT, type JsonOption, jsonOption, note, printResult, warn } from "../terminal.ts";

async function validate(names: string[], options: JsonOption): Promise<void> {
  const dir = process.cwd();
  for (const name of names) requireGate(dir, name);
  const project = await loadProject(dir);
  const isAsked = (name: string) => names.length === 0 || names.includes(name);
  const findings = (await checkArtefacts(project)).filter(({ gate }) => isAsked(gate));
  const gates = project.gates.filter(({ name }) => isAsked(name));
  const errors = (await Promise.all(gates.map(gateErrors))).flat();
  const warnings = gates.flatMap(({ name, gate }) => gateWarnings(gate).map((warning) => `${name}: ${warning}`));
  const valid = errors.length === 0 && findings.every((finding) => isValid(finding) || finding.state === "orphan");
  printResult(options, { valid, gates: findings, errors, warnings }, findings.map(describeFinding).join("\n"));
  warnings.forEach(warn);
  for (const error of errors) note(`error: ${error}`);
  if (!valid) process.exitCode = errors.length > 0 ? EXIT.error : EXIT.void;
}

const HELP = helpFooter(
  ["validate refunds"],
  `The fingerprint ignores line endings and imports of types.

The exit code is 1 if a gate's code has an error, and 3 if a gate is VOID.`,
);

export function register(program: Command): void {
  program
    .command("validate [gates...]")
    .description(
      "check each artefact's signature, expiry and fingerprint, and that each gate reads only fields in its schemas",
    )
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(validate);
}
