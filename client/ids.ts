import type { LIMITS } from "../core/limits.ts";

// Only the type is imported: the client uses no code from outside its folder, to keep agents' bundles small.

const LONGEST_ID: typeof LIMITS.idLength = 256;

export async function digestOf(text: string): Promise<string> {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return `sha256:${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** Hashes an id that is too long for the worker. Some providers put a long signature in a call's id. */
async function shortId(id: string | undefined): Promise<string | undefined> {
  return typeof id === "string" && id.length > LONGEST_ID ? digestOf(id) : id;
}

type Ids = { callId?: string; group?: string; turn?: string };

export async function withShortIds<Request extends Ids>(request: Request): Promise<Request> {
  const [callId, group, turn] = await Promise.all([request.callId, request.group, request.turn].map(shortId));
  return { ...request, callId, group, turn };
}
