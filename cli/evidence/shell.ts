import { spawn, spawnSync } from "node:child_process";
import { LIMITS } from "../../core/limits.ts";

// Killing a shell leaves its children running, so each command gets a process group, which is killed whole. A
// terminal's Ctrl-C does not reach such a group, so this process kills the groups when it is told to end.

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const STDERR_KEPT = 10_000;
const isWindows = process.platform === "win32";

/** The process ids of the shells that are running. */
const running = new Set<number>();

function killGroup(pid: number): void {
  try {
    if (isWindows) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
    else process.kill(-pid, "SIGKILL");
  } catch {
    // The group has already ended.
  }
}

function killAll(): void {
  for (const pid of running) killGroup(pid);
}

function endBy(signal: NodeJS.Signals): void {
  killAll();
  // With no listener left, the signal has its usual effect.
  process.off(signal, endBy).kill(process.pid, signal);
}

function killAllWhenEnding(): void {
  if (process.listeners("exit").includes(killAll)) return;
  process.on("exit", killAll);
  for (const signal of ENDING_SIGNALS) process.on(signal, endBy);
}

/**
 * Runs `command` with `input` on its standard input, and gives what it prints. Rejects unless it exits with 0 in time.
 */
export function runInShell(
  command: string,
  input: string,
  { env, timeoutMs }: { env: Record<string, string>; timeoutMs: number },
): Promise<string> {
  killAllWhenEnding();
  return new Promise((resolve, reject) => {
    const child = spawn(command, { env, shell: true, detached: !isWindows, windowsHide: true }).on("error", reject);
    const { pid } = child;
    if (pid === undefined) return;
    running.add(pid);
    const stop = (cause: string) => {
      if (running.delete(pid)) killGroup(pid);
      // A process that has left the group could keep the pipes open, and with them this process.
      for (const stream of child.stdio) stream?.destroy();
      reject(new Error(cause));
    };
    const timer = setTimeout(() => stop(`it took over ${timeoutMs / 1000} s`), timeoutMs);
    let [stdout, stderr] = ["", ""];
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      stdout += text;
      if (stdout.length > LIMITS.evidenceBodyBytes) stop(`it printed over ${LIMITS.evidenceBodyBytes} bytes`);
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      if (stderr.length < STDERR_KEPT) stderr += text;
    });
    child.on("close", (code, signal) => {
      clearTimeout(timer);
      running.delete(pid);
      if (code === 0) resolve(stdout);
      else reject(new Error(`${command} ended with ${signal ?? `exit code ${code}`}\n${stderr}`));
    });
    // A command need not read its input.
    child.stdin.on("error", () => {}).end(input);
  });
}
