import { randomBytes } from "node:crypto";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { note } from "../terminal.ts";
import { localPath, prepareLocalFolder } from "./layout.ts";

// A command writes a claim, which is an empty file, and holds the lock if it then sees no other. Of two that overlap, at
// least one sees the other's and withdraws. No name is used twice, so clearing a dead claim cannot remove a live one.

const WAIT_MS = 60_000;
const QUIET_MS = 1000;
const POLL_MS = 50;
/** Far longer than any command holds a lock. It frees the claim of another machine, or of a process id that was reused. */
const ABANDONED_MS = 10 * 60_000;

const HOST = encodeURIComponent(hostname());
const CLAIM = /^\.(?<time>\d+)-[0-9a-f]+-(?<pid>\d+)@(?<host>.*)$/;
const newClaim = (path: string) => `${path}.${Date.now()}-${randomBytes(4).toString("hex")}-${process.pid}@${HOST}`;

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** Removes the dead ones. */
async function liveClaims(path: string): Promise<string[]> {
  const live = [];
  for (const name of await readdir(dirname(path))) {
    const claim = name.startsWith(basename(path)) && CLAIM.exec(name.slice(basename(path).length))?.groups;
    if (!claim) continue;
    const file = join(dirname(path), name);
    const isDead =
      Date.now() - Number(claim.time) > ABANDONED_MS || (claim.host === HOST && !isRunning(Number(claim.pid)));
    if (isDead) await rm(file, { force: true });
    else live.push(file);
  }
  return live;
}

/** Gives the claim that holds the lock. */
async function acquire(path: string, what: string): Promise<string> {
  const began = performance.now();
  for (let told = false; ; await sleep(Math.random() * POLL_MS)) {
    const claim = newClaim(path);
    await writeFile(claim, "", { flag: "wx" });
    const other = (await liveClaims(path)).find((file) => basename(file) !== basename(claim));
    if (!other) return claim;
    await rm(claim, { force: true });
    const waited = performance.now() - began;
    if (waited > WAIT_MS) {
      throw new Error(`another command is changing ${what}. Nothing was changed. If none is running, remove ${other}`);
    }
    if (waited > QUIET_MS && !told) note(`Waiting for another command that is changing ${what}.`);
    told = waited > QUIET_MS;
  }
}

/** Runs `work` while no other command holds the lock at `path`, which guards `what`. Calls must not nest. */
export async function withLock<Result>(path: string, what: string, work: () => Promise<Result>): Promise<Result> {
  await mkdir(dirname(path), { recursive: true });
  const claim = await acquire(path, what);
  try {
    return await work();
  } finally {
    await rm(claim).catch((cause) => {
      throw new Error(`this command lost its lock, so another may have changed ${what} too. Check the result.`, {
        cause,
      });
    });
  }
}

/** Whatever reads a project's signing keys or artefacts in order to write them does both in here. */
export async function withProjectLock<Result>(dir: string, work: () => Promise<Result>): Promise<Result> {
  await prepareLocalFolder(dir);
  return withLock(localPath(dir, "lock"), "this project", work);
}
