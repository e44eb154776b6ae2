import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { createClient, GateError } from "../../client/index.ts";
import type { Method } from "../../client/transport.ts";
import type { Identity } from "../../core/api/replies.ts";
import { hasScope, type Scope } from "../../core/scopes.ts";
import { LabelStore } from "./labels/store.ts";
import { SignedOut } from "./parts/errors.ts";

export interface Session {
  me: Identity;
  may(scope: Scope): boolean;
  request<Reply>(method: Method, path: string, body?: unknown): Promise<Reply>;
  labels: LabelStore;
}

export const WORKER_URL = new URL(".", location.href).href.replace(/\/$/, "");
const TIMEOUT_MS = 30_000;

/** When a sign-in expires, the proxy replies with its own redirect or refusal, instead of the worker. */
const isSignedOut = ({ code, status }: GateError) =>
  code === "Unauthorized" || (code === "UnexpectedReply" && [0, 401, 403].includes(status));

/**
 * Signs in with `key`, or through the proxy if `key` is null. `onRevoked` is called if the worker later rejects the
 * key.
 */
export async function openSession(key: string | null, onRevoked: () => void): Promise<Session> {
  const client = createClient({ url: WORKER_URL, key, timeoutMs: TIMEOUT_MS });
  const me = await client.request<Identity>("GET", "/me");
  const isReplaced = key !== null && me.kind === "person" && key.split(".").length !== 3;
  if (isReplaced) throw new Error("The proxy replaces a key with your own token. Reload to continue as yourself.");
  async function request<Reply>(method: Method, path: string, body?: unknown) {
    try {
      return await client.request<Reply>(method, path, body);
    } catch (error) {
      if (!(error instanceof GateError)) throw error;
      // Do not leave the page, or unsaved answers would be lost.
      if (key === null && isSignedOut(error)) throw new SignedOut();
      if (error.code === "Unauthorized") onRevoked();
      throw error;
    }
  }
  return {
    me,
    may: (scope) => hasScope(me, scope),
    request,
    labels: new LabelStore(me.name, (outcome) => request("POST", "/outcomes", outcome)),
  };
}

export const SessionContext = createContext<Session | null>(null);
export const useSession = () => useContext(SessionContext) as Session;

/** A template tag that URL-encodes every value in a path. */
export function route(fixed: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(fixed, ...values.map(encodeURIComponent));
}
