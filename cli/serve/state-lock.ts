import type { ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, realpath, rm } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { startSupervisor } from "./supervisor.ts";

// To lock the state folder, a server listens on a Unix socket in it, then checks that no other socket there answers.
// If two servers try at once, at least one sees the other and withdraws. The kernel closes a socket when the last
// process that has it open ends, so the lock depends on no process id or clock.

const SOCKETS_FOLDER = "lock";
const SOCKET_NAME = /^v1-(?<pid>\d+)-/;
const TRIES = 12;
const LONGEST_PAUSE_MS = 100;

export class StateInUse extends Error {
  constructor(dir: string, socketName = "") {
    const pid = SOCKET_NAME.exec(socketName)?.groups?.pid;
    const holder = `another "margingate serve" or "dev"${pid ? ` (process ${pid}, or its workerd)` : ""}`;
    super(`the state folder ${dir} is in use by ${holder}. Stop that, or choose another folder with --state.`);
  }
}

export interface StateLock {
  /** A process that inherits this file descriptor holds the lock too. */
  fd?: number;
  /** Keeps the folder locked for as long as this workerd lives, and kills it if this process dies. */
  supervise(workerd: ChildProcess): void;
  release(): Promise<void>;
}

/** A socket's path may have only about 100 bytes, so it is given relative to its folder. `use` must be synchronous. */
function inFolder<Result>(folder: string, use: () => Result): Result {
  const previous = process.cwd();
  process.chdir(folder);
  try {
    return use();
  } finally {
    process.chdir(previous);
  }
}

const lockServer = () => createServer((socket) => socket.destroy()).unref();

async function isLive(folder: string, name: string): Promise<boolean> {
  const socket = inFolder(folder, () => connect(`./${name}`));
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
  const folder = join(dir, SOCKETS_FOLDER);
  await mkdir(folder, { recursive: true });
  for (let tries = 1; ; tries++) {
    const own = `v1-${process.pid}-${randomBytes(6).toString("hex")}`;
    // Writable by all, so that another user with access to the folder can test whether this socket is dead.
    const server = inFolder(folder, () => lockServer().listen({ path: `./${own}`, writableAll: true }));
    await once(server, "listening");
    const remove = (name: string) => rm(join(folder, name), { force: true });
    const withdraw = () => remove(own).finally(() => server.close());
    const others = (await readdir(folder)).filter((name) => name !== own);
    const live = await Promise.all(others.map((name) => isLive(folder, name)));
    if (!live.includes(true)) {
      // Only the holder removes dead sockets. One that is being created looks dead, but its owner will see ours.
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
  const supervisor = await startSupervisor(fd);
  return { fd, supervise: supervisor.supervise, release: () => supervisor.stop().finally(withdraw) };
}

/** Windows gives a pipe's name to one process at a time, and ends Node's children with it. */
async function lockByPipe(dir: string): Promise<StateLock> {
  const server = lockServer().listen(`\\\\.\\pipe\\margingate-v1-${sha256HexSync(await realpath(dir))}`);
  await once(server, "listening").catch((error) => {
    throw error.code === "EADDRINUSE" ? new StateInUse(dir) : error;
  });
  return { supervise() {}, release: async () => void server.close() };
}

/** Locks the folder, creating it if needed. Two workerds on one folder would each spend the same budgets and tokens. */
export async function lockState(dir: string): Promise<StateLock> {
  try {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    return await (process.platform === "win32" ? lockByPipe(dir) : lockBySocket(dir));
  } catch (error) {
    if (error instanceof StateInUse) throw error;
    throw new Error(`the state folder ${dir} cannot be locked: ${messageOf(error)}`, { cause: error });
  }
}
