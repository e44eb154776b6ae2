import { hasRemotePart } from "../../core/decide/parts.ts";
import { messageOf } from "../../core/errors.ts";
import { checkSettings } from "../../core/worker-settings.ts";
import type { Project } from "../bundle/worker.ts";
import { DURABLE_OBJECTS } from "../local-worker.ts";
import { rateLimiterOf, readWrangler, type Settings, WRANGLER_FILE, webhookWarnings } from "./settings.ts";
import type { WranglerTarget } from "./wrangler-target.ts";

const FETCH_FLAGS = ["global_fetch_strictly_public", "global_fetch_private_origin"];
/** Cloudflare's examples use it, and older projects began with it. */
const COMMON_LIMITER_ID = "1001";

const inFile = (environment?: string) => `${WRANGLER_FILE}${environment ? `, [env.${environment}]` : ""}`;

/** Throws on what would stop every check. */
function requireSound(settings: Settings, environment?: string): void {
  try {
    const bound = settings.durable_objects?.bindings.map(({ name }) => name) ?? [];
    const missing = Object.keys(DURABLE_OBJECTS).filter((name) => !bound.includes(name));
    if (environment && missing.length > 0) {
      throw new Error(
        `it lacks the Durable Object bindings ${missing.join(", ")}. An environment inherits no bindings: ` +
          `repeat them under [env.${environment}.durable_objects].`,
      );
    }
    checkSettings(settings.vars);
  } catch (error) {
    throw new Error(`${inFile(environment)}: ${messageOf(error)}`);
  }
}

/** What an older wrangler.toml leaves to Cloudflare's defaults. Local workerd shows none of it. */
function defaultsWarnings({ gates }: Project, settings: Settings, environment?: string): string[] {
  const warnings = [];
  if (!settings.durable_objects?.code_update_strategy) {
    warnings.push(
      "busy Durable Objects keep their old code and secrets for up to 5 minutes after a deploy. In wrangler.toml, add " +
        `code_update_strategy = { mode = "immediate" } under [${environment ? `env.${environment}.` : ""}durable_objects].`,
    );
  }
  const fetches =
    ["MARGINGATE_WEBHOOK_URL", "MARGINGATE_OIDC"].some((name) => name in settings.vars) ||
    gates.some(({ gate }) => hasRemotePart(gate));
  if (fetches && !settings.compatibility_flags.some((flag) => FETCH_FLAGS.includes(flag))) {
    warnings.push(
      "a webhook, key set or remote part that a Worker serves on this worker's zone will not be reached. In " +
        `wrangler.toml, add "${FETCH_FLAGS[0]}" to compatibility_flags.`,
    );
  }
  if (rateLimiterOf(settings)?.namespace_id === COMMON_LIMITER_ID) {
    warnings.push(
      `every limiter of this account with the namespace_id "${COMMON_LIMITER_ID}" shares its counters. In wrangler.toml, ` +
        "give RATE_LIMIT a number of its own.",
    );
  }
  return [...warnings, ...webhookWarnings(settings.vars)];
}

/** The worker serves without these bindings, so an environment may leave them out on purpose. */
function environmentWarnings(top: Settings, settings: Settings, environment: string): string[] {
  const hasKv = ({ kv_namespaces }: Settings) => kv_namespaces.some(({ binding }) => binding === "ARTEFACTS");
  const [topLimiter, limiter] = [top, settings].map(rateLimiterOf);
  const warnings = [];
  if (hasKv(top) && !hasKv(settings)) warnings.push("it lacks the KV binding ARTEFACTS, which is not inherited.");
  if (topLimiter && !limiter) warnings.push("it lacks the limiter RATE_LIMIT, which is not inherited.");
  if (limiter && limiter.namespace_id === topLimiter?.namespace_id) {
    warnings.push("RATE_LIMIT has the top level's namespace_id, and so shares its counters. Give it one of its own.");
  }
  return warnings.map((warning) => `${inFile(environment)}: ${warning}`);
}

async function unsoundEnvironments(dir: string, top: Settings): Promise<string[]> {
  const faults = Object.keys(top.env).map((name) =>
    readWrangler(dir, name)
      .then((settings) => requireSound(settings, name))
      .then(() => [], messageOf),
  );
  return (await Promise.all(faults)).flat();
}

/** Gives the warnings for a deploy, and throws if it must not go on. */
export async function checkDeploy(project: Project, target: WranglerTarget): Promise<string[]> {
  // Wrangler judges its own file.
  const top = target.hasOtherConfig ? undefined : await readWrangler(project.dir).catch(() => undefined);
  if (!top) return [];
  const { environment } = target;
  // In a file with no environments, wrangler gives any name the top level's settings.
  if (environment && Object.keys(top.env).length > 0) {
    const settings = await readWrangler(project.dir, environment);
    requireSound(settings, environment);
    return [...defaultsWarnings(project, settings, environment), ...environmentWarnings(top, settings, environment)];
  }
  // When the target is unknown, a fault in one environment must not stop the deploy of another.
  const others = environment === undefined ? await unsoundEnvironments(project.dir, top) : [];
  if (!top.durable_objects) return others;
  requireSound(top);
  return [...defaultsWarnings(project, top), ...others];
}
