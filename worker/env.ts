import type { HOST_BINDING, HostSettings } from "../core/host-settings.ts";

export type Env = {
  /** Only under `margingate serve`. */
  [HOST_BINDING]?: HostSettings;
  /** Plain workerd has no KV. The bundled artefacts then serve. */
  ARTEFACTS?: KVNamespace;
  GATES: DurableObjectNamespace;
  LEDGER: DurableObjectNamespace;
  SESSIONS: DurableObjectNamespace;
  APPROVALS: DurableObjectNamespace;
  RATE_LIMIT?: RateLimit;
  MARGINGATE_KEYS?: string;
  /** Ledger shards for each gate and region. */
  MARGINGATE_SHARDS?: string | number;
  /** The size at which a shard prunes entries that are still within retention. */
  MARGINGATE_LEDGER_MB?: string | number;
  /** The size at which a gate's budgets and attempts take on no new `per` value or task. */
  MARGINGATE_BUDGETS_MB?: string | number;
  /** How long a shard stays awake after a check, with its lease renewed. */
  MARGINGATE_WARM_SECONDS?: string | number;
  /** The region in which objects that serve a whole gate are made. */
  MARGINGATE_LOCATION?: string;
  /** Where all objects must keep their data. */
  MARGINGATE_JURISDICTION?: string;
  /** Who may sign in as a person, and with what scopes. */
  MARGINGATE_OIDC?: unknown;
  /** The address at which people reach the worker, for links in webhooks. */
  MARGINGATE_PUBLIC_URL?: string;
  MARGINGATE_WEBHOOK_URL?: string;
  MARGINGATE_WEBHOOK_SECRET?: string;
};

/** What the worker's code needs of the request that it runs in. */
export interface Invocation {
  env: Env;
  waitUntil: (work: Promise<unknown>) => void;
}
