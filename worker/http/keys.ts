import type { ApiKey } from "../../core/api-keys.ts";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { keyringIn } from "../../core/keyring-secrets.ts";
import type { Env } from "../env.ts";
import { log } from "../log.ts";
import type { Principal } from "./principal.ts";

function readKeys(env: Env): ApiKey[] {
  if (!env.MARGINGATE_KEYS) return [];
  try {
    return keyringIn(env).keys;
  } catch (error) {
    log("error", "keys.unreadable", { cause: messageOf(error) });
    return [];
  }
}

export class Keys {
  private static current?: Keys;
  readonly names: Set<string>;
  private readonly secret: string | undefined;
  private readonly byHash: Map<string, Principal>;
  /** Tokens that have matched, so that each is hashed once. */
  private readonly byToken = new Map<string, Principal>();

  private constructor(env: Env) {
    const keys = readKeys(env);
    this.secret = env.MARGINGATE_KEYS;
    this.names = new Set(keys.map(({ name }) => name));
    this.byHash = new Map(keys.map(({ hash, ...key }) => [hash, { ...key, kind: "key", id: key.name }]));
  }

  static in(env: Env): Keys {
    // A long keyring spans several secrets, but this one contains their hash, so it changes whenever they do.
    if (!Keys.current || Keys.current.secret !== env.MARGINGATE_KEYS) Keys.current = new Keys(env);
    return Keys.current;
  }

  find(token: string): Principal | undefined {
    const key = this.byToken.get(token) ?? this.byHash.get(sha256HexSync(token));
    if (key) this.byToken.set(token, key);
    return key;
  }
}
