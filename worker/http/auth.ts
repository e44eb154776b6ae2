import type { MiddlewareHandler } from "hono";
import type { ApiKey } from "../../core/api-keys.ts";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { keyringIn } from "../../core/keyring-secrets.ts";
import { hasScope, type Scope } from "../../core/scopes.ts";
import type { Env } from "../env.ts";
import { log } from "../log.ts";
import { within } from "../time.ts";
import type { AppEnv, RouteContext } from "./context.ts";
import { Problem } from "./problem.ts";

const LIMITER_TIMEOUT_MS = 1000;

interface Keys {
  secret: string | undefined;
  byHash: Map<string, ApiKey>;
  /** Tokens that have matched, so that each is hashed once. */
  byToken: Map<string, ApiKey>;
}

let keyring: Keys | undefined;

function readKeys(env: Env): ApiKey[] {
  if (!env.MARGINGATE_KEYS) return [];
  try {
    return keyringIn(env).keys;
  } catch (error) {
    log("error", "keys.unreadable", { cause: messageOf(error) });
    return [];
  }
}

function keysIn(env: Env): Keys {
  // It changes with any part of a long keyring, since it holds their hash.
  const secret = env.MARGINGATE_KEYS;
  if (!keyring || keyring.secret !== secret) {
    keyring = { secret, byHash: new Map(readKeys(env).map((key) => [key.hash, key])), byToken: new Map() };
  }
  return keyring;
}

function keyOf({ byHash, byToken }: Keys, token: string): ApiKey | undefined {
  const key = byToken.get(token) ?? byHash.get(sha256HexSync(token));
  if (key) byToken.set(token, key);
  return key;
}

async function withinRate(limiter: RateLimit, key: ApiKey): Promise<boolean> {
  try {
    return (await within(LIMITER_TIMEOUT_MS, "it", limiter.limit({ key: key.name }))).success;
  } catch (error) {
    log("error", "limiter.unavailable", { key: key.name, cause: messageOf(error) });
    throw new Problem("Unavailable", `the rate limiter is unavailable: ${messageOf(error)}`);
  }
}

/** Finds the bearer's key and counts the request against its rate, before any of the body is read. */
export const authenticate: MiddlewareHandler<AppEnv> = async (c, next) => {
  const keys = keysIn(c.env);
  if (keys.byHash.size === 0) throw new Problem("Unauthorized", "the secret MARGINGATE_KEYS holds no readable key");
  const token = /^Bearer +(\S{1,512})$/i.exec(c.req.header("authorization") ?? "")?.[1];
  const key = token && keyOf(keys, token);
  if (!key)
    throw new Problem("Unauthorized", token ? "the key is not known" : "send a key as Authorization: Bearer KEY");
  if (c.env.RATE_LIMIT && !(await withinRate(c.env.RATE_LIMIT, key))) {
    throw new Problem("RateLimited", `the key "${key.name}" is over its request rate`);
  }
  c.set("key", key);
  await next();
};

/** The request's key, if it has one of `scopes`. */
export function keyWith(c: RouteContext, ...scopes: Scope[]): ApiKey {
  const key = c.get("key");
  if (scopes.some((scope) => hasScope(key, scope))) return key;
  throw new Problem("Forbidden", `the key "${key.name}" lacks the scope ${scopes.join(" or ")}`);
}

export function confined(key: ApiKey, field: string): Problem {
  return new Problem("Forbidden", `the key "${key.name}" may not be used for this ${field}`, field);
}

/** An act on the whole gate, or on a whole doer, reaches further than a confined key may. */
export function checkReach(key: ApiKey, doer: string | undefined): void {
  if (key.doers && (doer === undefined || !key.doers.includes(doer))) throw confined(key, "doer");
  if (key.sessions || key.actor !== undefined) throw confined(key, "gate");
}
