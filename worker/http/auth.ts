import type { MiddlewareHandler } from "hono";
import { messageOf } from "../../core/errors.ts";
import { HOST_BINDING } from "../../core/host-settings.ts";
import type { Env } from "../env.ts";
import { log } from "../log.ts";
import { publicUrl } from "../public-url.ts";
import { within } from "../time.ts";
import type { AppEnv, RouteContext } from "./context.ts";
import { Keys } from "./keys.ts";
import { People } from "./people.ts";
import { describePrincipal, type Principal } from "./principal.ts";
import { Problem } from "./problem.ts";

const LIMITER_TIMEOUT_MS = 1000;
const BEARER = /^Bearer +(\S{1,32768})$/i;
const JWT = /^[\w-]+\.[\w-]*\.[\w-]*$/;

/** Guards against CSRF: a sign-in proxy adds the person's token to every request, even one that another site made. */
function isFromAnotherSite({ req, env }: RouteContext): boolean {
  const [site, origin] = [req.header("sec-fetch-site"), req.header("origin")];
  if (site !== undefined) return site !== "same-origin" && site !== "none";
  // Over plain HTTP, a browser sends only Origin. Other clients send neither header.
  if (origin === undefined) return false;
  const host = URL.parse(origin)?.host;
  return ![req.url, publicUrl(env)].some((own) => own !== undefined && new URL(own).host === host);
}

async function personOf(c: RouteContext, token: string, keys: Keys): Promise<Principal> {
  if (isFromAnotherSite(c))
    throw new Problem(
      "Forbidden",
      "another site may not act for a person who is signed in. Use the console at the worker's own address, or an API key",
    );
  return People.in(c.env).find(token, keys.names);
}

/** A refused bearer token never falls back to the proxy's token, because the sender meant to act as someone else. */
function identify(c: RouteContext): Principal | Promise<Principal> {
  const keys = Keys.in(c.env);
  const header = c.req.header("authorization") ?? "";
  const bearer = BEARER.exec(header)?.[1];
  const key = bearer && keys.find(bearer);
  if (key) return key;
  const token = /^Bearer\b/i.test(header) ? bearer : c.req.header("cf-access-jwt-assertion");
  if (c.env.MARGINGATE_OIDC && token && JWT.test(token)) return personOf(c, token, keys);
  if (keys.names.size === 0)
    throw new Problem(
      "Unauthorized",
      "the secret MARGINGATE_KEYS holds no readable key. Set it from the output of `margingate key secrets`",
    );
  throw new Problem(
    "Unauthorized",
    bearer
      ? "the key is not known. Check that it is in the keyring that this worker was deployed with"
      : "send a key as Authorization: Bearer KEY",
  );
}

async function withinRate(env: Env, limiter: RateLimit, { id }: Principal): Promise<boolean> {
  try {
    const outcome = limiter.limit({ key: id });
    // The in-memory limiter cannot hang, and a timer would cost more than the call itself.
    return (await (env[HOST_BINDING] ? outcome : within(LIMITER_TIMEOUT_MS, "it", outcome))).success;
  } catch (error) {
    log("error", "limiter.unavailable", { key: id, cause: messageOf(error) });
    throw new Problem("Unavailable", `the rate limiter is unavailable: ${messageOf(error)}`);
  }
}

/** Finds who sent the request and counts it against their rate, before any of the body is read. */
export const authenticate: MiddlewareHandler<AppEnv> = async (c, next) => {
  const principal = await identify(c);
  if (c.env.RATE_LIMIT && !(await withinRate(c.env, c.env.RATE_LIMIT, principal))) {
    throw new Problem(
      "RateLimited",
      `${describePrincipal(principal)} is over its request rate. Slow down, or raise the worker's rate limit`,
    );
  }
  c.set("principal", principal);
  await next();
};
