import type { Deployment } from "../../core/artefact/deployment.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { DRAIN_HEADER, HOST_BINDING, type HostSettings, KEYS_HEADER } from "../../core/host-settings.ts";
import type { Env } from "../env.ts";
import { Problem } from "../http/problem.ts";
import { createApp } from "../index.ts";
import { PendingWork } from "./pending-work.ts";
import { MemoryRateLimit } from "./rate-limit.ts";

export type HostedEnv = Env & { [HOST_BINDING]: HostSettings };

function withRateLimit(env: HostedEnv): Env {
  const { rateLimit } = env[HOST_BINDING];
  return rateLimit > 0 ? { ...env, RATE_LIMIT: new MemoryRateLimit(rateLimit) } : env;
}

function isFromHost({ headers }: Request, header: string, env: HostedEnv): boolean {
  const token = headers.get(header);
  return token !== null && sha256HexSync(token) === env[HOST_BINDING].tokenHash;
}

/**
 * The worker for plain workerd, which lacks three things. It has no rate limiter, so one is added here. It drops
 * background work on SIGTERM, so `margingate serve` first asks the worker to drain. It cannot change a binding, so
 * `margingate serve` sends the keyring whenever that changes.
 */
export function createHostedWorker(deployment: Deployment): ExportedHandler<HostedEnv> {
  const app = createApp(deployment);
  const work = new PendingWork();
  let ownEnv: Env | undefined;
  let isDraining = false;

  async function drain(): Promise<Response> {
    isDraining = true;
    await work.finished();
    return new Response(null, { status: 204 });
  }

  async function replaceKeys(request: Request, env: Env): Promise<Response> {
    ownEnv = { ...env, ...(await request.json<Record<string, string>>()) };
    return new Response(null, { status: 204 });
  }

  return {
    fetch(request, env, ctx) {
      ownEnv ??= withRateLimit(env);
      // Commands from `margingate serve` go to the root path, so checks skip these header lookups.
      if (request.url.endsWith("/")) {
        if (isFromHost(request, DRAIN_HEADER, env)) return drain();
        if (isFromHost(request, KEYS_HEADER, env)) return replaceKeys(request, ownEnv);
      }
      if (isDraining)
        return new Problem("Unavailable", "the server is stopping. Try again once it has restarted").reply();
      const waitUntil = (promise: Promise<unknown>) => ctx.waitUntil(work.track(promise));
      const reply = Promise.resolve(app.fetch(request, ownEnv, { waitUntil } as ExecutionContext));
      // The app tracks a request only after authenticating it, which takes time only for a person's token. A GET
      // changes nothing, and may be a long poll.
      if (env.MARGINGATE_OIDC && request.method !== "GET" && request.method !== "HEAD") waitUntil(reply);
      return reply;
    },
  };
}
