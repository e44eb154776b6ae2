import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { note } from "../terminal.ts";
import { localPath, prepareLocalFolder } from "./layout.ts";

const WAIT_MS = 60_000;
const QUIET_MS = 1000;
const POLL_MS = 50;
/** A holder refreshes its lock, so one that is this old was left by a command that was killed. */
const STALE_MS = 30_000;

/** Runs `work` while no other command holds the lock at `path`, which guards `what`. Calls must not nest. */
export async function withLock<Result>(path: string, what: string, work: () => Promise<Result>): Promise<Result> {
  // Imported late because it installs signal handlers, which make Ctrl-C wait for any long computation.
  const { lock, check } = (await import("proper-lockfile")).default;
  const optionsFor = (lockfilePath: string) => ({ lockfilePath, realpath: false, stale: STALE_MS, update: 1000 });
  let isLost = false;
  const acquire = (file: string) => lock(file, { ...optionsFor(file), onCompromised: () => (isLost = true) });

  /** A mutex guards each attempt: two commands that both found a stale lock could each remove the other's new one. */
  async function attempt() {
    const releaseMutex = await acquire(`${path}.turn`);
    return acquire(path).finally(releaseMutex);
  }

  await mkdir(dirname(path), { recursive: true });
  const began = performance.now();
  let release: (() => Promise<void>) | undefined;
  for (let told = false; !release; ) {
    release = await attempt().catch(async (error: NodeJS.ErrnoException) => {
      if (error.code !== "ELOCKED") throw error;
      const waited = performance.now() - began;
      if (waited > WAIT_MS)
        throw new Error(`another command is changing ${what}. Nothing was changed. Try again when it has finished.`);
      if (waited > QUIET_MS && !told) note(`Waiting for another command that is changing ${what}.`);
      told = waited > QUIET_MS;
      return sleep(Math.random() * POLL_MS, undefined);
    });
  }
  try {
    const result = await work();
    if ((await check(path, { ...optionsFor(path), stale: Infinity })) && !isLost) return result;
    throw new Error(`this command lost its lock, so another may have changed ${what} too. Check the result.`);
  } finally {
    if (!isLost) await release();
  }
}

/** Wrap every read-then-write of a project's signing keys or artefacts in this lock. */
export async function withProjectLock<Result>(dir: string, work: () => Promise<Result>): Promise<Result> {
  await prepareLocalFolder(dir);
  return withLock(localPath(dir, "lock"), "this project", work);
}
