import { createRemoteJWKSet, customFetch, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { messageOf } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { type OidcSettings, readSetting } from "../../core/worker-settings.ts";
import type { Env } from "../env.ts";
import { log } from "../log.ts";
import { isRecent } from "../time.ts";
import { issuersOf, scopesOf, verifiedEmail, whyNoScope } from "./claims.ts";
import type { Principal } from "./principal.ts";
import { Problem } from "./problem.ts";

/** A key that the provider has withdrawn is trusted for this long at most. */
const KEY_SET_LIFE_MS = 60_000;
const KEY_SET_TIMEOUT_MS = 3000;
/** Limits fetches of the key set. While it is out of date, any unauthenticated token could trigger one. */
const FETCHES_A_SECOND = 20;
/** The provider's clock may be this far ahead. */
const SKEW_S = 30;
/** A request's clock stands still while it computes, so two requests' clocks can differ slightly. */
const CLOCK_JITTER_MS = 1000;
const ID_PREFIX = "person:";

const refusal = (why: string) => new Problem("Unauthorized", `the sign-in token is refused: ${why}`, "token");

function rateLimitedFetch(): typeof fetch {
  let [since, count] = [0, 0];
  return async (...args) => {
    if (!isRecent(since, 1000)) [since, count] = [Date.now(), 0];
    if (++count > FETCHES_A_SECOND)
      throw new Problem("Unavailable", "too many sign-in tokens are being checked. Try again in a second");
    return fetch(...args);
  };
}

function keySetAt(url: string): JWTVerifyGetKey {
  const options = {
    cacheMaxAge: KEY_SET_LIFE_MS,
    cooldownDuration: 1000,
    timeoutDuration: KEY_SET_TIMEOUT_MS,
    [customFetch]: rateLimitedFetch(),
  };
  let keySet = createRemoteJWKSet(new URL(url), options);
  let usedAt = 0;
  return (header, token) => {
    // After the clock steps back, the key set's age is unknown, so fetch it again.
    if (Date.now() < usedAt - CLOCK_JITTER_MS) keySet = createRemoteJWKSet(new URL(url), options);
    usedAt = Date.now();
    return keySet(header, token).catch((error: unknown) => {
      const isUnmatched = error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys;
      if (isUnmatched || error instanceof Problem) throw error;
      log("error", "oidc.unavailable", { cause: messageOf(error) });
      throw new Problem(
        "Unavailable",
        "the identity provider's keys cannot be fetched. Check jwksUrl in MARGINGATE_OIDC, and the worker's log",
      );
    });
  };
}

const isName = (value: unknown): value is string =>
  typeof value === "string" &&
  value !== "" &&
  value.length <= LIMITS.idLength - ID_PREFIX.length &&
  value.isWellFormed();

/** Authenticates people with tokens from the identity provider in `MARGINGATE_OIDC`. */
export class People {
  private static current?: { setting: string; people: People | undefined };
  private readonly settings: OidcSettings;
  private readonly keySet: JWTVerifyGetKey;

  private constructor(settings: OidcSettings) {
    this.settings = settings;
    this.keySet = keySetAt(settings.jwksUrl);
  }

  /** Throws if the setting is invalid. */
  static in(env: Env): People {
    const setting = JSON.stringify(env.MARGINGATE_OIDC);
    if (People.current?.setting !== setting) {
      People.current = { setting, people: undefined };
      try {
        People.current.people = new People(readSetting(env, "MARGINGATE_OIDC") as OidcSettings);
      } catch (error) {
        log("error", "oidc.unreadable", { cause: messageOf(error) });
      }
    }
    if (People.current.people) return People.current.people;
    throw refusal("MARGINGATE_OIDC cannot be read; the worker's log has the cause");
  }

  async find(token: string, keyNames: Set<string>): Promise<Principal> {
    const claims = await this.verify(token);
    const subject = claims.sub;
    const name = verifiedEmail(claims, this.settings) || subject;
    if (!isName(subject) || !isName(name))
      throw refusal("its sub or email names nobody. With a service token, send an API key too");
    const id = ID_PREFIX + name;
    if (keyNames.has(id))
      throw new Problem("Forbidden", `a key is named "${id}": rename it, so that "${name}" can sign in`);

    const scopes = scopesOf(claims, this.settings);
    if (scopes.length === 0) throw new Problem("Forbidden", whyNoScope(name, claims, this.settings));
    return { kind: "person", id, subject, name: keyNames.has(name) ? id : name, scopes };
  }

  private async verify(token: string): Promise<JWTPayload> {
    const { audience, algorithms } = this.settings;
    const issuer = issuersOf(this.settings);
    const options = { issuer, audience, algorithms, requiredClaims: ["exp"], clockTolerance: SKEW_S };
    const { payload } = await jwtVerify(token, this.keySet, options).catch((error: unknown) => {
      throw error instanceof Problem ? error : refusal(messageOf(error));
    });
    // The clock tolerance is meant only for tokens that are not yet valid, so check expiry exactly.
    if (1000 * (payload.exp as number) <= Date.now()) throw refusal('"exp" claim timestamp check failed');
    return payload;
  }
}
