import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

const encoder = new TextEncoder();

export async function sha256Hex(data: string | Uint8Array<ArrayBuffer>): Promise<string> {
  const bytes = typeof data === "string" ? encoder.encode(data) : data;
  return bytesToHex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));
}

/** A buffer for encoding short ASCII text by hand. For such text, `TextEncoder` takes longer than the hash. */
const ascii = new Uint8Array(512);

function bytesOf(text: string): Uint8Array {
  if (text.length > ascii.length) return encoder.encode(text);
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code > 127) return encoder.encode(text);
    ascii[at] = code;
  }
  return ascii.subarray(0, text.length);
}

/** For short text, and for storage transactions, which cannot await. */
export function sha256HexSync(text: string): string {
  return bytesToHex(sha256(bytesOf(text)));
}

export function sha256HexOfNumbers(numbers: Float64Array): string {
  return bytesToHex(sha256(new Uint8Array(numbers.buffer, numbers.byteOffset, numbers.byteLength)));
}
