import type { HOST_BINDING, HostSettings } from "../core/host-settings.ts";

export type Env = {
  /** Set only under `margingate serve`. */
  [HOST_BINDING]?: HostSettings;
  /** Absent in plain workerd, which has no KV. The worker then uses the bundled artefacts. */
  ARTEFACTS?: KVNamespace;
  GATES: DurableObjectNamespace;
  LEDGER: DurableObjectNamespace;
  SESSIONS: DurableObjectNamespace;
  APPROVALS: DurableObjectNamespace;
  RATE_LIMIT?: RateLimit;
  MARGINGATE_KEYS?: string;
  /** The number of ledger shards for each gate and region. */
  MARGINGATE_SHARDS?: string | number;
  /** The size in MB at which a shard starts to prune entries that are still within their retention period. */
  MARGINGATE_LEDGER_MB?: string | number;
  /** The size in MB at which a gate's budgets and attempts stop accepting new `per` values and tasks. */
  MARGINGATE_BUDGETS_MB?: string | number;
  /** How long a shard stays awake after a check, renewing its lease. */
  MARGINGATE_WARM_SECONDS?: string | number;
  /** How long a shard may use its copy of the gate's state. */
  MARGINGATE_LEASE_MS?: string | number;
  /** The region in which each gate's gate object and approval object are created. */
  MARGINGATE_LOCATION?: string;
  /** The jurisdiction in which all objects must store their data. */
  MARGINGATE_JURISDICTION?: string;
  /** Who may sign in as a person, and with what scopes. */
  MARGINGATE_OIDC?: unknown;
  /** The address at which people reach the worker, for links in webhooks. */
  MARGINGATE_PUBLIC_URL?: string;
  MARGINGATE_WEBHOOK_URL?: string;
  MARGINGATE_WEBHOOK_SECRET?: string;
};

/** The environment and background-work hook of the current request. */
export interface Invocation {
  env: Env;
  waitUntil: (work: Promise<unknown>) => void;
}
