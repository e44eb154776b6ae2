import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";

// The script reads a process id on each line, or an empty line once that process has exited. Its input ends when its
// parent exits, and it then kills the last process that it was given.
const SCRIPT = `trap '' HUP INT TERM; while read -r line; do pid=$line; done; [ -z "$pid" ] || kill -KILL "$pid"`;

export interface Supervisor {
  /** Kills `child` if our process ends first, for any reason. Only the most recent child is supervised. */
  supervise(child: ChildProcess): void;
  stop(): Promise<void>;
}

/** Starts a shell that outlives this process just long enough to kill its workerd, and keeps `fd` open until then. */
export async function startSupervisor(fd: number): Promise<Supervisor> {
  const shell = spawn("/bin/sh", ["-c", SCRIPT], { stdio: ["pipe", "ignore", "ignore", fd], env: {}, detached: true });
  await once(shell, "spawn");
  const exited = once(shell, "exit");
  const input = (shell.stdin as Socket).on("error", () => {});
  input.unref();
  shell.unref();
  let supervised: ChildProcess | undefined;
  return {
    supervise(child) {
      supervised = child;
      input.write(`${child.pid ?? ""}\n`);
      child.once("exit", () => supervised === child && input.write("\n"));
    },
    async stop() {
      shell.ref();
      input.end();
      await exited;
    },
  };
}
