import { hasRemotePart } from "../../core/decide/parts.ts";
import { REGIONS } from "../../core/ledger/ids.ts";
import type { Project } from "../bundle/worker.ts";
import { readSettings } from "./settings.ts";

const FETCH_FLAGS = ["global_fetch_strictly_public", "global_fetch_private_origin"];
/** Cloudflare's examples use it, and older projects began with it. */
const COMMON_LIMITER_ID = "1001";

/**
 * What an older wrangler.toml leaves to Cloudflare's defaults. Local workerd shows none of it. Throws on a setting that
 * would stop every check.
 */
export async function deployWarnings({ dir, gates }: Project): Promise<string[]> {
  // Wrangler judges its own file, and may have been given another.
  const settings = await readSettings(dir).catch(() => undefined);
  if (!settings?.durable_objects) return [];
  const { MARGINGATE_LOCATION: location } = settings.vars;
  if (location && !REGIONS.some((region) => region === location)) {
    throw new Error(`wrangler.toml: MARGINGATE_LOCATION must be one of ${REGIONS.join(", ")}`);
  }
  const warnings = [];
  if (!settings.durable_objects.code_update_strategy) {
    warnings.push(
      "busy Durable Objects keep their old code and secrets for up to 5 minutes after a deploy. In wrangler.toml, add " +
        'code_update_strategy = { mode = "immediate" } under [durable_objects].',
    );
  }
  const fetches = "MARGINGATE_WEBHOOK_URL" in settings.vars || gates.some(({ gate }) => hasRemotePart(gate));
  if (fetches && !settings.compatibility_flags.some((flag) => FETCH_FLAGS.includes(flag))) {
    warnings.push(
      "a webhook or remote part that a Worker serves on this worker's zone will not be reached. In wrangler.toml, add " +
        `"${FETCH_FLAGS[0]}" to compatibility_flags.`,
    );
  }
  if (
    settings.ratelimits.some(({ name, namespace_id }) => name === "RATE_LIMIT" && namespace_id === COMMON_LIMITER_ID)
  ) {
    warnings.push(
      `every limiter of this account with the namespace_id "${COMMON_LIMITER_ID}" shares its counters. In wrangler.toml, ` +
        "give RATE_LIMIT a number of its own.",
    );
  }
  return warnings;
}
