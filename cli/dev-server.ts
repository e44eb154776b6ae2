import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import { checkSettings } from "../core/worker-settings.ts";
import type { ProjectGate } from "./bundle/worker.ts";
import { bundleWorker, loadProject } from "./bundle/worker.ts";
import { requireNoLintErrors } from "./lint/lint.ts";
import { COMPATIBILITY_DATE, type LocalWorkerOptions, startLocalWorker } from "./local-worker.ts";
import { checkArtefacts, describeFinding, isValid } from "./project/artefacts.ts";
import { type DevTokens, devKeys, KEYRING_FILE, readKeyring } from "./project/keyring.ts";
import { rateLimiterOf, readSettings, secretsFiles, WRANGLER_FILE } from "./project/settings.ts";
import { portInUse } from "./serve/address.ts";
import { openState } from "./serve/state.ts";
import { lockState, StateInUse } from "./serve/state-lock.ts";
import { note, warn } from "./terminal.ts";
import { stampOf } from "./watch.ts";

const POLL_MS = 250;
const WATCHED = ["gates", "artefacts", KEYRING_FILE, WRANGLER_FILE];
const NO_JURISDICTION = "MARGINGATE_JURISDICTION is ignored: it works only on Cloudflare.";

async function prepare(dir: string, environment?: string) {
  const project = await loadProject(dir);
  await requireNoLintErrors(project.gates);
  const findings = await checkArtefacts(project);
  const settings = await readSettings(dir, environment);
  checkSettings(settings.vars);
  const { MARGINGATE_JURISDICTION: jurisdiction, ...bindings } = settings.vars;
  const { tokens, keyring } = await devKeys(dir);
  const { keys } = await readKeyring(join(dir, KEYRING_FILE));
  const options: LocalWorkerOptions = {
    bundle: await bundleWorker(project),
    keyring: { ...keyring, keys: [...keyring.keys, ...keys] },
    bindings,
    rateLimit: rateLimiterOf(settings)?.simple,
    worker: {
      compatibilityDate: settings.compatibility_date ?? COMPATIBILITY_DATE,
      compatibilityFlags: settings.compatibility_flags,
    },
    onLog: ({ message }) => note(message),
  };
  return {
    options,
    tokens,
    gates: project.gates,
    sources: project.gates.flatMap(({ sources }) => sources),
    warnings: [
      ...findings.filter((finding) => !isValid(finding)).map(describeFinding),
      ...(jurisdiction ? [NO_JURISDICTION] : []),
    ],
    identity: JSON.stringify(options) + (await readFile(options.bundle, "utf8")),
  };
}

/** Links in webhooks lead to this server, unless the project says otherwise. */
function withPublicUrl({ bindings, ...options }: LocalWorkerOptions, url: string): LocalWorkerOptions {
  return { ...options, bindings: { ...bindings, MARGINGATE_PUBLIC_URL: bindings?.MARGINGATE_PUBLIC_URL || url } };
}

/** Locks the state folder until this process and every workerd that Miniflare starts have ended. */
async function lockDevState(stateDir: string): Promise<void> {
  const lock = await lockState(stateDir).catch((error) => {
    if (error instanceof StateInUse) throw error;
    // Some shared folders cannot contain the lock's socket. For development, a warning is enough.
    warn(`${messageOf(error)}. Do not run two servers on this folder at once.`);
  });
  // Stamp the folder, so that `serve` can tell it from a restored backup.
  await openState(stateDir);
  subscribe("child_process", (message) => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => basename(child.spawnfile).includes("workerd") && lock?.supervise(child));
  });
}

export interface Serving {
  url: string;
  gates: ProjectGate[];
  tokens: DevTokens;
}

/** Serves a project and watches its files until the process ends. Miniflare's exit hook then stops workerd. */
export async function serve(
  dir: string,
  { port, stateDir, environment }: { port: number; stateDir: string; environment?: string },
  onReady: (serving: Serving) => void,
): Promise<never> {
  const watched = [...WATCHED, ...secretsFiles(environment)].map((path) => join(dir, path));
  let built = await prepare(dir, environment);
  built.warnings.forEach(warn);
  await lockDevState(stateDir);
  const options = port === 0 ? built.options : withPublicUrl(built.options, `http://127.0.0.1:${port}`);
  const worker = await startLocalWorker({ ...options, port, stateDir }).catch((error) => {
    throw error.code === "ERR_ADDRESS_IN_USE" ? portInUse(port) : error;
  });
  // With port 0, the URL is known only now. Only webhooks need the URL enough to justify a restart.
  if (port === 0 && options.bindings?.MARGINGATE_WEBHOOK_URL) await worker.reload(withPublicUrl(options, worker.url));
  onReady({ url: worker.url, gates: built.gates, tokens: built.tokens });

  // Start with an empty stamp, so that a change made during start-up is picked up too.
  let seen = "";
  let failed = false;
  for (; ; await setTimeout(POLL_MS)) {
    const stamp = stampOf([...watched, ...built.sources]);
    if (stamp === seen) continue;
    seen = stamp;
    try {
      const next = await prepare(dir, environment);
      // A restart drops connections, so skip it if the worker and its settings are unchanged.
      if (next.identity === built.identity && !failed) continue;
      await worker.reload(withPublicUrl(next.options, worker.url));
      built = next;
      failed = false;
      built.warnings.forEach(warn);
      note("Reloaded.");
    } catch (error) {
      failed = true;
      note(`error: ${messageOf(error)}\nNot reloaded. Waiting for the next change.`);
    }
  }
}
