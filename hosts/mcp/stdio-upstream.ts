import { type ChildProcessByStdio, spawnSync } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
// Node's own `spawn` cannot start npx, or any other batch file, on Windows.
import spawn from "cross-spawn";
import { messageOf } from "../../core/errors.ts";
import type { CommandLine } from "../routes-file.ts";
import { readMessages, writeMessage } from "./lines.ts";
import type { Message } from "./messages.ts";
import type { Receiver, Upstream } from "./upstream.ts";
import { within } from "./within.ts";

const AFTER_END_OF_INPUT_MS = 2000;
/** The official client kills the proxy 2 seconds after its own SIGTERM. */
const AFTER_SIGTERM_MS = 1000;
const LAST_OUTPUT_MS = 200;
const isWindows = process.platform === "win32";

/** An MCP server that runs as a child process of the proxy. */
export class StdioUpstream implements Upstream {
  readonly started: Promise<unknown>;
  readonly ended: Promise<string>;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  /** Resolves when the server has exited and none of its children keeps its output open. */
  readonly #gone: Promise<unknown>;
  #isGone = false;

  constructor([command, ...args]: CommandLine, env: Record<string, string>, receiver: Receiver) {
    // In a process group of its own, so that a signal reaches the server behind a wrapper.
    const child = spawn(command, args, {
      env,
      stdio: ["pipe", "pipe", "inherit"],
      detached: !isWindows,
      windowsHide: true,
    });
    this.#child = child;
    this.started = once(child, "spawn").catch((error) => {
      throw new Error(`the MCP server could not be started: ${messageOf(error)}. Check the command after "--".`);
    });
    const stoppedReading = new Promise((resolve) => child.stdin.on("error", resolve));
    const exited = new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
    const read = this.#read(receiver).catch(() => {});
    this.ended = Promise.race([exited, read, stoppedReading]).then(() => `the MCP server (${command}) has ended`);
    this.#gone = Promise.all([exited, read]).then(() => {
      this.#isGone = true;
    });
    process.once("exit", () => this.#signal("SIGKILL"));
  }

  send(message: Message): void {
    writeMessage(this.#child.stdin, message);
  }

  async close(hurry: Promise<unknown>): Promise<void> {
    const child = this.#child;
    child.stdin.end();
    await within(AFTER_END_OF_INPUT_MS, this.#gone, hurry);
    this.#signal("SIGTERM");
    await within(AFTER_SIGTERM_MS, this.#gone);
    this.#signal("SIGKILL");
    await within(LAST_OUTPUT_MS, this.#gone);
    // A process that has left the group may still hold the pipes.
    child.stdin.destroy();
    child.stdout.destroy();
    child.unref();
  }

  async #read(receiver: Receiver): Promise<void> {
    for await (const message of readMessages(this.#child.stdout)) receiver.fromServer(message);
  }

  #signal(signal: NodeJS.Signals): void {
    const { pid } = this.#child;
    if (this.#isGone || pid === undefined) return;
    try {
      if (isWindows) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
      else process.kill(-pid, signal);
    } catch {
      // The group is empty.
    }
  }
}
