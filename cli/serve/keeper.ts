import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";

// It reads process ids, one a line, and an empty line when that process has gone. Its input ends when its parent does.
const SCRIPT = `trap '' HUP INT TERM; while read -r line; do pid=$line; done; [ -z "$pid" ] || kill -KILL "$pid"`;

export interface Keeper {
  /** Has this process killed if ours ends first, however it ends. It takes the place of the one before. */
  watch(child: ChildProcess): void;
  stop(): Promise<void>;
}

/** Starts a shell that outlives this process just long enough to kill its workerd, and keeps `fd` open until then. */
export async function startKeeper(fd: number): Promise<Keeper> {
  const shell = spawn("/bin/sh", ["-c", SCRIPT], { stdio: ["pipe", "ignore", "ignore", fd], env: {}, detached: true });
  await once(shell, "spawn");
  const exited = once(shell, "exit");
  const input = (shell.stdin as Socket).on("error", () => {});
  input.unref();
  shell.unref();
  let watched: ChildProcess | undefined;
  return {
    watch(child) {
      watched = child;
      input.write(`${child.pid ?? ""}\n`);
      child.once("exit", () => watched === child && input.write("\n"));
    },
    async stop() {
      shell.ref();
      input.end();
      await exited;
    },
  };
}
