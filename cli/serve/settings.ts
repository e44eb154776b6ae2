import { X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { keyringIn, secretsOf } from "../../core/keyring-secrets.ts";
import { checkSettings, readSetting } from "../../core/worker-settings.ts";
import { COMPATIBILITY_DATE, DURABLE_OBJECTS } from "../local-worker.ts";
import { KEYRING_FILE, readKeyring } from "../project/keyring.ts";
import { rateLimiterOf, readWrangler, type Settings, webhookWarnings } from "../project/settings.ts";
import { SIGNING_KEY_VARIABLE } from "../project/signing-key.ts";
import { warn } from "../terminal.ts";
import type { WorkerdOptions } from "./config.ts";

const DEFAULT_RATE_LIMIT = 60_000;

/** Variables that the worker does not get: the operator's own credentials, and the names of its bindings. */
const WITHHELD = [
  ...[SIGNING_KEY_VARIABLE, "MARGINGATE_KEY", "MARGINGATE_HEADERS"],
  ...["ARTEFACTS", "RATE_LIMIT", ...Object.keys(DURABLE_OBJECTS)],
];
/** The keyring comes from its file. npm's variables can contain a registry's token, or the script's whole command. */
const WITHHELD_PATTERN = /^(MARGINGATE_KEYS(_\d+)?$|npm_)/;

export type ServeSettings = { rateLimit: number; keyringFile: string } & Pick<
  WorkerdOptions,
  "variables" | "compatibilityDate" | "compatibilityFlags" | "certificates"
>;

function readRateLimit(given: unknown, wrangler: Settings): number {
  if (given === undefined || given === "") {
    const simple = rateLimiterOf(wrangler)?.simple;
    // In wrangler.toml, a limit of 0 does not mean "no limit", as it does here.
    return simple ? Math.max(1, (simple.limit * 60) / simple.period) : DEFAULT_RATE_LIMIT;
  }
  if (/^\d{1,15}$/.test(String(given))) return Number(given);
  throw new Error("MARGINGATE_RATE_LIMIT must be a whole number of requests a minute, or 0 for no limit");
}

async function keyringSecrets(path: string, isNamed: boolean, hasOidc: boolean) {
  const isMissing = !existsSync(path);
  const keyring = await readKeyring(path);
  if (keyring.keys.length === 0 && (!hasOidc || (isMissing && isNamed))) {
    throw new Error(
      `the keyring ${path} ${isMissing ? "does not exist" : "contains no key"}. Add a key with "margingate key add", ` +
        `${hasOidc ? "or leave out --keyring" : "name another file with --keyring, or set MARGINGATE_OIDC"}.`,
    );
  }
  // A long keyring does not fit in one variable.
  const secrets = secretsOf(keyring);
  try {
    keyringIn(secrets);
  } catch (cause) {
    throw new Error(
      `the keyring ${path} is too long for the worker, with ${keyring.keys.length} keys. Revoke keys that are not in use.`,
      { cause },
    );
  }
  return secrets;
}

async function extraCertificates(path: string | undefined): Promise<string[]> {
  if (!path) return [];
  try {
    const found = (await readFile(path, "utf8")).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    if (!found) throw new Error(`${path} contains no certificate in PEM format`);
    return found.map((pem) => new X509Certificate(pem).toString());
  } catch (error) {
    throw new Error(`NODE_EXTRA_CA_CERTS: ${messageOf(error)}`);
  }
}

/** Reads the top level of wrangler.toml, overridden by the environment. Throws if a setting is unusable. */
export async function readServeSettings(dir: string, keyring: string | undefined): Promise<ServeSettings> {
  const wrangler = await readWrangler(dir);
  const given = { ...wrangler.vars, ...process.env };
  checkSettings(given);
  if (readSetting(given, "MARGINGATE_JURISDICTION")) {
    throw new Error(
      "MARGINGATE_JURISDICTION works only on Cloudflare: here the data stays in the state folder. " +
        "Remove it, or set it to an empty string in the environment.",
    );
  }
  if (given.MARGINGATE_KEYS) warn("MARGINGATE_KEYS is not used. Keys come from the keyring file; see --keyring.");
  webhookWarnings(given).forEach(warn);
  const passed = Object.entries(given).filter(([name]) => !WITHHELD.includes(name) && !WITHHELD_PATTERN.test(name));
  const keyringFile = keyring ?? join(dir, KEYRING_FILE);
  const hasOidc = readSetting(given, "MARGINGATE_OIDC") !== undefined;
  const keys = await keyringSecrets(keyringFile, keyring !== undefined, hasOidc);
  return {
    keyringFile,
    variables: { ...Object.fromEntries(passed), ...keys },
    compatibilityDate: wrangler.compatibility_date ?? COMPATIBILITY_DATE,
    compatibilityFlags: wrangler.compatibility_flags,
    certificates: await extraCertificates(process.env.NODE_EXTRA_CA_CERTS),
    rateLimit: readRateLimit(given.MARGINGATE_RATE_LIMIT, wrangler),
  };
}
