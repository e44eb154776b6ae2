import type { LIMITS } from "../core/limits.ts";

// The client imports no code from outside its folder, so that it adds little to an agent's bundle.

const LONGEST_ID: typeof LIMITS.idLength = 256;
const SHORTEST_UNIQUE_ID = 16;

export async function digestOf(text: string): Promise<string> {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return `sha256:${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** Some providers put a signature of a thousand characters in a call's id. */
export async function shortId(id: string | undefined): Promise<string | undefined> {
  return typeof id === "string" && id.length > LONGEST_ID ? digestOf(id) : id;
}

type Ids = { callId?: string; group?: string; turn?: string };

export async function withShortIds<Request extends Ids>(request: Request): Promise<Request> {
  const [callId, group, turn] = await Promise.all([request.callId, request.group, request.turn].map(shortId));
  return { ...request, callId, group, turn };
}

/** Some providers number each message's calls, as `call_0` or `functions.refund:0`, which tells none from another. */
export function looksUnique(callId: string, tool: string): boolean {
  return callId.replace(tool, "").length >= SHORTEST_UNIQUE_ID;
}

/** One random id, drawn on first use: a Worker may not draw one while it starts. */
export function lazyId(): () => string {
  let id: string | undefined;
  return () => {
    id ??= crypto.randomUUID();
    return id;
  };
}
