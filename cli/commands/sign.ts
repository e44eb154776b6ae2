import type { Command } from "commander";
import { messageOf } from "../../core/errors.ts";
import { helpFooter } from "../help.ts";
import { readArtefact, writeArtefact } from "../project/artefacts.ts";
import { artefactFile, artefactNames } from "../project/layout.ts";
import { withProjectLock } from "../project/lock.ts";
import { findSigningKey } from "../project/signing-key.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";

async function signAgain(dir: string, names: string[]) {
  const key = await findSigningKey(dir);
  if (!key) throw new Error("the project trusts no key, so no artefact can be verified. Calibrate again.");

  // Verify every file before writing any, so that a tampered artefact never gets a valid signature.
  const verifying = names.map(async (name) => {
    const found = await readArtefact(dir, name).catch((error) => ({ artefact: null, why: messageOf(error) }));
    if (found.artefact) return { name, artefact: found.artefact };
    throw new Error(`${artefactFile(name)}: ${found.why}. Nothing was signed; calibrate that gate again.`);
  });
  const signed = [];
  for (const { name, artefact } of await Promise.all(verifying)) {
    signed.push({ gate: name, id: (await writeArtefact(dir, name, artefact, key.privateKey)).id });
  }
  return { keyId: key.trusted.id, signed };
}

async function sign(asked: string[], options: JsonOption): Promise<void> {
  const dir = process.cwd();
  const present = artefactNames(dir);
  const absent = asked.find((name) => !present.includes(name));
  if (absent !== undefined)
    throw new Error(`there is no ${artefactFile(absent)}. Check the gate's name, or calibrate it first.`);
  if (present.length === 0) throw new Error('there is no artefact to sign. "margingate calibrate" makes one.');
  const { keyId, signed } = await withProjectLock(dir, () =>
    signAgain(dir, asked.length > 0 ? asked : artefactNames(dir)),
  );
  const lines = signed.map(({ gate }) => `Signed ${artefactFile(gate)} with the key ${keyId}.`);
  printResult(options, { keyId, signed }, lines.join("\n"));
}

const HELP = helpFooter(
  ["sign refunds"],
  `Each artefact keeps its id, so drift alarms that have latched stay latched.`,
);

export function register(program: Command): void {
  program
    .command("sign [gates...]")
    .description('sign artefacts again with the current key, after "keygen --rotate"')
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(sign);
}
