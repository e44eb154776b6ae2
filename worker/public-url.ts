import { messageOf } from "../core/errors.ts";
import { isLoopback, readSetting } from "../core/worker-settings.ts";
import type { Env } from "./env.ts";
import { log } from "./log.ts";

/** A mistake in it spoils a link, and must not stop a halt. */
export function publicUrl(env: Env): string | undefined {
  try {
    return readSetting(env, "MARGINGATE_PUBLIC_URL");
  } catch (error) {
    log("error", "setting.unreadable", { cause: messageOf(error) });
    return undefined;
  }
}

/**
 * Stands in for that in a webhook. Cloudflare routes by the host, but elsewhere an agent could name any, and so send
 * approvers to a page of its own.
 */
export function trustedOrigin(env: Env, request: Request): string | undefined {
  if (!env.MARGINGATE_WEBHOOK_URL) return undefined;
  const url = new URL(request.url);
  // Plain workerd has a `cf` too, but no data centre.
  return request.cf?.colo !== undefined || isLoopback(url) ? url.origin : undefined;
}
