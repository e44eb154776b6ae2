import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Command } from "commander";
import { type Report, reportOn } from "../../core/artefact/report.ts";
import { loadGate } from "../bundle/load.ts";
import { reportPage } from "../bundle/page.ts";
import { helpFooter } from "../help.ts";
import { readArtefact } from "../project/artefacts.ts";
import { EXIT, type JsonOption, jsonOption, printResult, warn } from "../terminal.ts";

function whyVoid({ stale, doers }: Report): string | null {
  return stale ?? (doers.some(({ feasible }) => feasible) ? null : "no doer is calibrated");
}

async function run(name: string, options: JsonOption & { out?: string }): Promise<void> {
  const dir = process.cwd();
  const loaded = await loadGate(dir, name);
  const found = await readArtefact(dir, name);
  if (!found.artefact) {
    const text = `${name} is VOID: ${found.why}\nNo report was written. Run "margingate calibrate ${name} FILE" first.`;
    printResult(options, { gate: name, valid: false, why: found.why, artefact: null, path: null }, text);
    process.exitCode = EXIT.void;
    return;
  }

  const { artefact } = found;
  const report = reportOn(artefact, loaded, new Date());
  const { html } = await reportPage(report);
  const path = options.out ?? `${name}-report.html`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, html);

  const why = whyVoid(report);
  const result = { gate: name, valid: why === null, why, artefact: artefact.id, path };
  printResult(options, result, `Wrote ${path}, on artefact ${artefact.id}.`);
  if (why !== null) {
    warn(`${name} is VOID, and the report says so: ${why}`);
    process.exitCode = EXIT.void;
  }
}

const HELP = helpFooter(
  ["report refunds --out refunds.html"],
  `The page contains no contexts or arguments from the episodes.
The exit code is 3 if the gate is VOID.`,
);

export function register(program: Command): void {
  program
    .command("report")
    .description("write a self-contained HTML page that explains what a gate's calibration guarantees and costs")
    .argument("<gate>")
    .option("--out <file>", "where to write it (default: GATE-report.html)")
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(run);
}
