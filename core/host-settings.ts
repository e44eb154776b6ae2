/** The binding by which `margingate serve` tells its worker what the platform would otherwise see to. */
export const HOST_BINDING = "MARGINGATE_HOST_SETTINGS";

/** A request that has this header, with the right token, is answered once the worker may be stopped. */
export const DRAIN_HEADER = "margingate-drain";

/** A request that has this header, with the right token, has the keyring's secrets as its body, to replace the worker's. */
export const KEYS_HEADER = "margingate-keys";

export interface HostSettings {
  /** Requests a minute for each key; 0 for no limit. */
  rateLimit: number;
  /** SHA-256 of the token for those headers. */
  tokenHash: string;
  /** When the state was last found to be a copy; 0 if never. */
  restoredAt: number;
  /** The time of the restore that calls for a halt of every gate; 0 if none does. */
  haltAt: number;
}
