import { base64urlnopad } from "@scure/base";
import { MargingateError } from "../errors.ts";
import { sha256Hex } from "../hash.ts";
import { toJson } from "../json.ts";
import type { TrustedKey } from "./deployment.ts";
import { type Artefact, type ArtefactBody, canonicalBytes, idOf, onTheWire, readBody } from "./format.ts";

export const ALGORITHM = "Ed25519";
const KEY_ID_LENGTH = 16;

export function decodeBytes(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(base64urlnopad.decode(text));
}

async function importPrivateKey(privateKey: string): Promise<CryptoKey> {
  try {
    return await crypto.subtle.importKey("pkcs8", decodeBytes(privateKey.trim()), ALGORITHM, true, ["sign"]);
  } catch {
    // The cause could quote the key.
    throw new MargingateError(
      "InvalidArgument",
      "the signing key is not an Ed25519 private key (PKCS #8, in base64url). Use a key that margingate keygen made",
    );
  }
}

/** The public half of a private key. */
export async function trustedKeyOf(privateKey: string): Promise<TrustedKey> {
  const { x: publicKey } = (await crypto.subtle.exportKey("jwk", await importPrivateKey(privateKey))) as { x: string };
  return { id: (await sha256Hex(publicKey)).slice(0, KEY_ID_LENGTH), publicKey };
}

/** The private key is one line of text: PKCS #8, in base64url. */
export async function generateSigningKey(): Promise<{ trusted: TrustedKey; privateKey: string }> {
  const pair = (await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"])) as CryptoKeyPair;
  const pkcs8 = (await crypto.subtle.exportKey("pkcs8", pair.privateKey)) as ArrayBuffer;
  const privateKey = base64urlnopad.encode(new Uint8Array(pkcs8));
  return { trusted: await trustedKeyOf(privateKey), privateKey };
}

/** Given a signed artefact, it replaces the key and signature and keeps the id. */
export async function signArtefact(given: ArtefactBody, privateKey: string): Promise<Artefact> {
  const body = readBody(onTheWire(given));
  const unsigned = { id: await idOf(body), keyId: (await trustedKeyOf(privateKey)).id, ...body };
  const signature = await crypto.subtle.sign(
    ALGORITHM,
    await importPrivateKey(privateKey),
    canonicalBytes(unsigned, onTheWire),
  );
  return { ...unsigned, signature: base64urlnopad.encode(new Uint8Array(signature)) };
}

/** Indented, with each list of numbers and each row of a table on one line. */
export function artefactText(artefact: Artefact): string {
  // JSON text has line breaks only between tokens, so joining lines can change no value.
  const oneLine = (block: string) => block.replace(/\n */g, " ");
  const lists = /\[(?:\n *(?:[-\d][-+.e\d]*|"-?Infinity"),?)+\n *\]/g;
  const rows = /(?<=\n *)\{(?:\n *"\w+": (?:[-\d][-+.e\d]*|"-?Infinity"),?)+\n *\}/g;
  return `${toJson(artefact, 2).replace(lists, oneLine).replace(rows, oneLine)}\n`;
}
