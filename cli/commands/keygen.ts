import type { Command } from "commander";
import { gateNames, TRUSTED_KEYS_FILE } from "../project/layout.ts";
import { withProjectLock } from "../project/lock.ts";
import { createSigningKey, hasSigningKeyFile, SIGNING_KEY_FILE } from "../project/signing-key.ts";
import { type JsonOption, jsonOption, note, printResult } from "../terminal.ts";

async function keygen(options: JsonOption & { rotate?: boolean }): Promise<void> {
  const dir = process.cwd();
  // Refuses a folder that is no project.
  gateNames(dir);
  const { trusted } = await withProjectLock(dir, () => {
    if (options.rotate || !hasSigningKeyFile(dir)) return createSigningKey(dir);
    throw new Error(`there is already a key in ${SIGNING_KEY_FILE}. To replace it, add --rotate.`);
  });
  printResult(
    options,
    { ...trusted, privateKeyFile: SIGNING_KEY_FILE, trustedKeysFile: TRUSTED_KEYS_FILE },
    `Made the key ${trusted.id}. Its private half is ${SIGNING_KEY_FILE}, which git ignores; commit ${TRUSTED_KEYS_FILE}.`,
  );
  if (options.rotate) note(`Next run "margingate sign", then take the old key out of ${TRUSTED_KEYS_FILE}.`);
}

export function register(program: Command): void {
  program
    .command("keygen")
    .description("make an Ed25519 pair to sign artefacts with, and trust it")
    .option("--rotate", "replace this machine's private key; the old public key stays trusted")
    .addOption(jsonOption())
    .action(keygen);
}
