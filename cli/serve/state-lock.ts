import type { ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, realpath, rm } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { startKeeper } from "./keeper.ts";

// A claim is a listening Unix socket in the state folder. The kernel closes it when the last process that has it ends,
// so no process id or clock is trusted. A server holds the lock if, having made its claim, it finds no other that
// answers. Of two that overlap at least one sees the other, and withdraws.

const CLAIMS = "lock";
const CLAIM = /^v1-(?<pid>\d+)-/;
const TRIES = 12;
const LONGEST_PAUSE_MS = 100;

export class StateInUse extends Error {
  constructor(dir: string, claim = "") {
    const pid = CLAIM.exec(claim)?.groups?.pid;
    const holder = `another "margingate serve" or "dev"${pid ? ` (process ${pid}, or its workerd)` : ""}`;
    super(`the state folder ${dir} is in use by ${holder}. Stop that, or choose another folder with --state.`);
  }
}

export interface StateLock {
  /** A process that inherits it holds the lock too. */
  fd?: number;
  /** Keeps the folder locked for as long as this workerd lives, and kills it if this process dies. */
  watch(workerd: ChildProcess): void;
  release(): Promise<void>;
}

/** A socket's path may have only about 100 bytes, so it is given relative to its folder. `use` must not wait. */
function inFolder<Result>(folder: string, use: () => Result): Result {
  const previous = process.cwd();
  process.chdir(folder);
  try {
    return use();
  } finally {
    process.chdir(previous);
  }
}

const claimServer = () => createServer((socket) => socket.destroy()).unref();

async function isLive(folder: string, claim: string): Promise<boolean> {
  const socket = inFolder(folder, () => connect(`./${claim}`));
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    return !["ECONNREFUSED", "ENOENT", "ENOTSOCK"].includes((error as NodeJS.ErrnoException).code ?? "");
  } finally {
    socket.destroy();
  }
}

async function acquire(dir: string): Promise<{ server: Server; withdraw: () => Promise<void> }> {
  const folder = join(dir, CLAIMS);
  await mkdir(folder, { recursive: true });
  for (let tries = 1; ; tries++) {
    const own = `v1-${process.pid}-${randomBytes(6).toString("hex")}`;
    // Whoever can reach the folder can tell a dead claim, though another user made it.
    const server = inFolder(folder, () => claimServer().listen({ path: `./${own}`, writableAll: true }));
    await once(server, "listening");
    const remove = (claim: string) => rm(join(folder, claim), { force: true });
    const withdraw = () => remove(own).finally(() => server.close());
    const others = (await readdir(folder)).filter((claim) => claim !== own);
    const live = await Promise.all(others.map((claim) => isLive(folder, claim)));
    if (!live.includes(true)) {
      // Only the holder clears up: a claim that is just being made looks dead, and its maker will see this one.
      await Promise.all(others.map(remove));
      return { server, withdraw };
    }
    await withdraw();
    if (tries === TRIES) throw new StateInUse(dir, others[live.indexOf(true)]);
    await sleep(Math.random() * LONGEST_PAUSE_MS);
  }
}

async function lockBySocket(dir: string): Promise<StateLock> {
  const { server, withdraw } = await acquire(dir);
  const { fd } = (server as Server & { _handle: { fd: number } })._handle;
  const keeper = await startKeeper(fd);
  return { fd, watch: keeper.watch, release: () => keeper.stop().finally(withdraw) };
}

/** Windows gives a pipe's name to one process at a time, and ends Node's children with it. */
async function lockByPipe(dir: string): Promise<StateLock> {
  const server = claimServer().listen(`\\\\.\\pipe\\margingate-v1-${sha256HexSync(await realpath(dir))}`);
  await once(server, "listening").catch((error) => {
    throw error.code === "EADDRINUSE" ? new StateInUse(dir) : error;
  });
  return { watch() {}, release: async () => void server.close() };
}

/** Makes the folder if need be. Two workerds on one folder would each spend the same budgets and tokens. */
export async function lockState(dir: string): Promise<StateLock> {
  try {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    return await (process.platform === "win32" ? lockByPipe(dir) : lockBySocket(dir));
  } catch (error) {
    if (error instanceof StateInUse) throw error;
    throw new Error(`the state folder ${dir} cannot be locked: ${messageOf(error)}`, { cause: error });
  }
}
