import type { Command } from "commander";
import { messageOf } from "../../core/errors.ts";
import { readArtefact, writeArtefact } from "../project/artefacts.ts";
import { artefactFile, artefactNames } from "../project/layout.ts";
import { withProjectLock } from "../project/lock.ts";
import { findSigningKey } from "../project/signing-key.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";

async function signAgain(dir: string, names: string[]) {
  const key = await findSigningKey(dir);
  if (!key) throw new Error("the project trusts no key, so no artefact can be verified. Calibrate again.");

  // Every file is verified before any is written: a new signature must not vouch for an edit.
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
  if (absent !== undefined) throw new Error(`there is no ${artefactFile(absent)}`);
  if (present.length === 0) throw new Error('there is no artefact to sign. "margingate calibrate" makes one.');
  const { keyId, signed } = await withProjectLock(dir, () =>
    signAgain(dir, asked.length > 0 ? asked : artefactNames(dir)),
  );
  const lines = signed.map(({ gate }) => `Signed ${artefactFile(gate)} with the key ${keyId}.`);
  printResult(options, { keyId, signed }, lines.join("\n"));
}

export function register(program: Command): void {
  program
    .command("sign [gates...]")
    .description("sign artefacts again with the present key, after a rotation")
    .addOption(jsonOption())
    .action(sign);
}
