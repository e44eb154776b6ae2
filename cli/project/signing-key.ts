import { existsSync } from "node:fs";
import { join } from "node:path";
import type { TrustedKey } from "../../core/artefact/deployment.ts";
import { generateSigningKey, trustedKeyOf } from "../../core/artefact/signing.ts";
import { messageOf } from "../../core/errors.ts";
import { OWNER_ONLY, readText, replaceFile } from "./files.ts";
import { TRUSTED_KEYS_FILE } from "./layout.ts";
import { readTrustedKeys, writeTrustedKeys } from "./trusted-keys.ts";

// Call these within `withProjectLock`: the private key and the trusted ones are two files that must agree.

export const SIGNING_KEY_VARIABLE = "MARGINGATE_SIGNING_KEY";
export const SIGNING_KEY_FILE = ".margingate/signing-key";

export interface SigningKey {
  trusted: TrustedKey;
  privateKey: string;
}

export const hasSigningKeyFile = (dir: string) => existsSync(join(dir, SIGNING_KEY_FILE));

/** Makes a key pair, saves the private key on this machine, and adds the public key to the trusted keys. */
export async function createSigningKey(dir: string): Promise<SigningKey> {
  const key = await generateSigningKey();
  const trustedKeys = await readTrustedKeys(dir);
  const trust = () => writeTrustedKeys(dir, [...trustedKeys, key.trusted]);
  const keep = () => replaceFile(join(dir, SIGNING_KEY_FILE), `${key.privateKey}\n`, OWNER_ONLY);
  // The order lets the project still sign after a crash between the steps. A first key is trusted when it is first
  // used, so it is saved first. Otherwise the old private key stays in place until the new key is trusted.
  for (const step of trustedKeys.length === 0 ? [keep, trust] : [trust, keep]) await step();
  return key;
}

async function presentKey(dir: string): Promise<(SigningKey & { source: string }) | null> {
  const fromEnvironment = process.env[SIGNING_KEY_VARIABLE];
  const source = fromEnvironment ? SIGNING_KEY_VARIABLE : SIGNING_KEY_FILE;
  const privateKey = fromEnvironment || (await readText(join(dir, SIGNING_KEY_FILE)));
  if (privateKey === null) return null;
  try {
    return { trusted: await trustedKeyOf(privateKey), privateKey, source };
  } catch (error) {
    throw new Error(`${source}: ${messageOf(error)}`);
  }
}

/** A key whose signatures the worker will accept. Null if the project trusts none yet. */
export async function findSigningKey(dir: string): Promise<SigningKey | null> {
  const key = await presentKey(dir);
  const trustedKeys = await readTrustedKeys(dir);
  if (trustedKeys.length === 0) return null;
  if (!key) {
    throw new Error(
      `this machine has none of the keys in ${TRUSTED_KEYS_FILE}. Put one in ${SIGNING_KEY_VARIABLE} or ` +
        `${SIGNING_KEY_FILE}, or run "margingate keygen" to add your own.`,
    );
  }
  if (trustedKeys.some(({ id, publicKey }) => id === key.trusted.id && publicKey === key.trusted.publicKey)) return key;
  throw new Error(
    `the key in ${key.source} is not trusted, so the worker would refuse the artefacts that it signs. To trust it, add ${JSON.stringify(key.trusted)} ` +
      `to "keys" in ${TRUSTED_KEYS_FILE}.`,
  );
}

/** For a project that trusts no key: trusts the one that this machine has, or else a new one. */
export async function trustFirstKey(dir: string): Promise<SigningKey & { source: string }> {
  const key = await presentKey(dir);
  if (!key) return { ...(await createSigningKey(dir)), source: SIGNING_KEY_FILE };
  await writeTrustedKeys(dir, [key.trusted]);
  return key;
}
