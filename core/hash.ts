import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

const encoder = new TextEncoder();

export async function sha256Hex(data: string | Uint8Array<ArrayBuffer>): Promise<string> {
  const bytes = typeof data === "string" ? encoder.encode(data) : data;
  return bytesToHex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));
}

/** For short texts, and for storage transactions, which cannot wait. */
export function sha256HexSync(text: string): string {
  return bytesToHex(sha256(encoder.encode(text)));
}

export function sha256HexOfNumbers(numbers: Float64Array): string {
  return bytesToHex(sha256(new Uint8Array(numbers.buffer, numbers.byteOffset, numbers.byteLength)));
}
