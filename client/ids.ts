import type { LIMITS } from "../core/limits.ts";

// The client imports no code from outside its folder, so that it adds little to an agent's bundle.

const LONGEST_ID: typeof LIMITS.idLength = 256;

export async function digestOf(text: string): Promise<string> {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return `sha256:${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** Some providers put a signature of a thousand characters in a call's id. */
async function shortId(id: string | undefined): Promise<string | undefined> {
  return typeof id === "string" && id.length > LONGEST_ID ? digestOf(id) : id;
}

type Ids = { callId?: string; group?: string; turn?: string };

export async function withShortIds<Request extends Ids>(request: Request): Promise<Request> {
  const [callId, group, turn] = await Promise.all([request.callId, request.group, request.turn].map(shortId));
  return { ...request, callId, group, turn };
}
