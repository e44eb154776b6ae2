/** The binding through which `margingate serve` configures the features that Cloudflare would otherwise provide. */
export const HOST_BINDING = "MARGINGATE_HOST_SETTINGS";

/** A request with the right token in this header is answered once the worker can safely be stopped. */
export const DRAIN_HEADER = "margingate-drain";

/** A request with the right token in this header replaces the worker's keyring with the secrets in its body. */
export const KEYS_HEADER = "margingate-keys";

export interface HostSettings {
  /** Requests a minute for each key; 0 for no limit. */
  rateLimit: number;
  /** SHA-256 of the token for those headers. */
  tokenHash: string;
  /** When the state folder was last found to be a restored copy; 0 if never. */
  restoredAt: number;
  /** The time of the restore that requires a halt of every gate; 0 if there is none. */
  haltAt: number;
}
