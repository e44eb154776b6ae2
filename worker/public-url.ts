import { messageOf } from "../core/errors.ts";
import { isLoopback, readSetting } from "../core/worker-settings.ts";
import type { Env } from "./env.ts";
import { log } from "./log.ts";

/** Never throws: an invalid setting only spoils a link, and must not stop a halt. */
export function publicUrl(env: Env): string | undefined {
  try {
    return readSetting(env, "MARGINGATE_PUBLIC_URL");
  } catch (error) {
    log("error", "setting.unreadable", { cause: messageOf(error) });
    return undefined;
  }
}

/**
 * The request's origin, for webhook links when there is no public URL. Cloudflare routes by the Host header, so it can
 * be trusted there. Elsewhere an agent could send any host, and so direct approvers to its own page.
 */
export function trustedOrigin(env: Env, request: Request): string | undefined {
  if (!env.MARGINGATE_WEBHOOK_URL) return undefined;
  const url = new URL(request.url);
  // Plain workerd has a `cf` too, but no data centre.
  return request.cf?.colo !== undefined || isLoopback(url) ? url.origin : undefined;
}
