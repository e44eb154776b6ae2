import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { createClient, GateError } from "../../client/index.ts";
import type { Method } from "../../client/transport.ts";
import type { Identity } from "../../core/api/replies.ts";
import type { Scope } from "../../core/scopes.ts";
import { LabelStore } from "./labels/store.ts";

export interface Session {
  me: Identity;
  may(scope: Scope): boolean;
  request<Reply>(method: Method, path: string, body?: unknown): Promise<Reply>;
  labels: LabelStore;
}

export const WORKER_URL = new URL(".", location.href).href.replace(/\/$/, "");
const TIMEOUT_MS = 30_000;

/** Asks the worker who `key` is. `onRevoked` is called if the worker later stops knowing it. */
export async function openSession(key: string, onRevoked: () => void): Promise<Session> {
  const client = createClient({ url: WORKER_URL, key, timeoutMs: TIMEOUT_MS });
  const me = await client.request<Identity>("GET", "/me");
  async function request<Reply>(method: Method, path: string, body?: unknown) {
    try {
      return await client.request<Reply>(method, path, body);
    } catch (error) {
      if (error instanceof GateError && error.code === "Unauthorized") onRevoked();
      throw error;
    }
  }
  return {
    me,
    may: (scope) => me.scopes.includes(scope) || me.scopes.includes("admin"),
    request,
    labels: new LabelStore(me.name, (outcome) => request("POST", "/outcomes", outcome)),
  };
}

export const SessionContext = createContext<Session | null>(null);
export const useSession = () => useContext(SessionContext) as Session;

/** A route whose every value is escaped. */
export function route(fixed: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(fixed, ...values.map(encodeURIComponent));
}
