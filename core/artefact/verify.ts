import { MargingateError, messageOf } from "../errors.ts";
import { isRecord } from "../json.ts";
import type { TrustedKey } from "./deployment.ts";
import { type Artefact, canonicalBytes, FORMAT_VERSION, idOf, READABLE_FORMATS, readBody } from "./format.ts";
import { ALGORITHM, decodeBytes } from "./signing.ts";

declare const verified: unique symbol;

/** Only `verifyArtefact` makes one. */
export type VerifiedArtefact = Artefact & { readonly [verified]: true };

function invalid(problem: string): MargingateError {
  return new MargingateError("InvalidArtefact", `the artefact ${problem}`);
}

function parse(text: string): Record<string, unknown> {
  let parsed: unknown;
  try {
    // Trimming also takes off a byte-order mark.
    parsed = JSON.parse(text.trim());
  } catch (error) {
    throw invalid(`is not JSON: ${messageOf(error)}`);
  }
  if (!isRecord(parsed)) throw invalid("is not a JSON object");
  return parsed;
}

async function importPublicKey({ id, publicKey }: TrustedKey): Promise<CryptoKey> {
  try {
    return await crypto.subtle.importKey("raw", decodeBytes(publicKey), ALGORITHM, false, ["verify"]);
  } catch (cause) {
    throw new MargingateError(
      "UntrustedKey",
      `the trusted key "${id}" is not an Ed25519 public key. Correct its entry in trusted.keys.json`,
      { cause },
    );
  }
}

async function isSignedBy(key: CryptoKey, signature: string, signed: Record<string, unknown>): Promise<boolean> {
  const bytes = canonicalBytes(signed);
  try {
    return await crypto.subtle.verify(ALGORITHM, key, decodeBytes(signature), bytes);
  } catch {
    return false;
  }
}

/** Checks the signature before it reads anything else. `staleness` checks whether the artefact still fits the gate. */
export async function verifyArtefact(text: string, trustedKeys: readonly TrustedKey[]): Promise<VerifiedArtefact> {
  const { signature, ...signed } = parse(text);
  const { formatVersion, keyId } = signed;
  if (!READABLE_FORMATS.includes(formatVersion as number)) {
    throw invalid(
      `has format version ${JSON.stringify(formatVersion)}, and this margingate reads 1 to ${FORMAT_VERSION}. Upgrade margingate, or calibrate again`,
    );
  }
  if (typeof signature !== "string" || typeof keyId !== "string") throw invalid("has no signature or no key id");
  const trusted = trustedKeys.find(({ id }) => id === keyId);
  if (!trusted)
    throw new MargingateError(
      "UntrustedKey",
      `the artefact's signature is by key "${keyId}", which is not trusted. If you know whose key it is, add it to trusted.keys.json. Otherwise calibrate again`,
    );
  if (!(await isSignedBy(await importPublicKey(trusted), signature, signed))) {
    throw new MargingateError(
      "BadSignature",
      "the artefact's signature does not match: it was changed after signing. Restore the file, or calibrate again",
    );
  }
  const body = readBody(signed);
  const id = await idOf(body);
  if (id !== signed.id) throw invalid("has an id that is not the hash of its thresholds");
  return { id, keyId, ...body, signature } as VerifiedArtefact;
}
