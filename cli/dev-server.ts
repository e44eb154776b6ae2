import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import type { ProjectGate } from "./bundle/worker.ts";
import { bundleWorker, loadProject } from "./bundle/worker.ts";
import { COMPATIBILITY_DATE, type LocalWorkerOptions, startLocalWorker } from "./local-worker.ts";
import { checkArtefacts, describeFinding } from "./project/artefacts.ts";
import { type DevTokens, devKeys, KEYRING_FILE, readKeyring } from "./project/keyring.ts";
import { readSettings, SETTINGS_FILES } from "./project/settings.ts";
import { note, warn } from "./terminal.ts";
import { stampOf } from "./watch.ts";

const POLL_MS = 250;
const WATCHED = ["gates", "artefacts", KEYRING_FILE, ...SETTINGS_FILES];

async function prepare(dir: string) {
  const project = await loadProject(dir);
  const findings = await checkArtefacts(project);
  const settings = await readSettings(dir);
  const { tokens, keyring } = await devKeys(dir);
  const { keys } = await readKeyring(join(dir, KEYRING_FILE));
  const options: LocalWorkerOptions = {
    bundle: await bundleWorker(project),
    keyring: { ...keyring, keys: [...keyring.keys, ...keys] },
    bindings: settings.vars,
    rateLimit: settings.ratelimits.find(({ name }) => name === "RATE_LIMIT")?.simple,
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
    warnings: findings.filter(({ state }) => state !== "ok" && state !== "rules").map(describeFinding),
    identity: JSON.stringify(options) + (await readFile(options.bundle, "utf8")),
  };
}

export interface Serving {
  url: string;
  gates: ProjectGate[];
  tokens: DevTokens;
}

/** Serves a project, and follows its files, until the process ends. Miniflare's exit hook then stops workerd. */
export async function serve(
  dir: string,
  { port, stateDir }: { port: number; stateDir: string },
  onReady: (serving: Serving) => void,
): Promise<never> {
  const watched = WATCHED.map((path) => join(dir, path));
  let built = await prepare(dir);
  built.warnings.forEach(warn);
  const worker = await startLocalWorker({ ...built.options, port, stateDir }).catch((error) => {
    if (error.code !== "ERR_ADDRESS_IN_USE") throw error;
    throw new Error(`port ${port} is in use. Choose another with --port; 0 takes a free one.`);
  });
  onReady({ url: worker.url, gates: built.gates, tokens: built.tokens });

  // Nothing has been seen yet, so a change made during start-up is picked up too.
  let seen = "";
  let failed = false;
  for (; ; await setTimeout(POLL_MS)) {
    const stamp = stampOf([...watched, ...built.sources]);
    if (stamp === seen) continue;
    seen = stamp;
    try {
      const next = await prepare(dir);
      // A restart drops connections, so a file that is no part of the worker does not cause one.
      if (next.identity === built.identity && !failed) continue;
      await worker.reload(next.options);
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
