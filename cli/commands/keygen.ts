import type { Command } from "commander";
import { helpFooter } from "../help.ts";
import { gateNames, TRUSTED_KEYS_FILE } from "../project/layout.ts";
import { withProjectLock } from "../project/lock.ts";
import { createSigningKey, hasSigningKeyFile, SIGNING_KEY_FILE } from "../project/signing-key.ts";
import { type JsonOption, jsonOption, note, printResult } from "../terminal.ts";

async function keygen(options: JsonOption & { rotate?: boolean }): Promise<void> {
  const dir = process.cwd();
  // Throws if this folder is not a project.
  gateNames(dir);
  const { trusted } = await withProjectLock(dir, () => {
    if (options.rotate || !hasSigningKeyFile(dir)) return createSigningKey(dir);
    throw new Error(`there is already a key in ${SIGNING_KEY_FILE}. To replace it, add --rotate.`);
  });
  printResult(
    options,
    { ...trusted, privateKeyFile: SIGNING_KEY_FILE, trustedKeysFile: TRUSTED_KEYS_FILE },
    `Made the key ${trusted.id}. The private key is in ${SIGNING_KEY_FILE}, which git ignores. Commit ${TRUSTED_KEYS_FILE}.`,
  );
  if (options.rotate) note(`Next run "margingate sign", then take the old key out of ${TRUSTED_KEYS_FILE}.`);
}

const HELP = helpFooter(
  ["keygen --rotate"],
  `After --rotate, run "margingate sign", remove the old key from
${TRUSTED_KEYS_FILE}, and deploy.`,
);

export function register(program: Command): void {
  program
    .command("keygen")
    .description("make an Ed25519 key pair for signing artefacts, and add it to the trusted keys")
    .option("--rotate", "replace this machine's private key; the old public key stays trusted")
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(keygen);
}
