import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { messageOf } from "../../core/errors.ts";
import { manifest } from "../package.ts";
import { type WorkerdOptions, workerdConfig } from "./config.ts";
import type { StateLock } from "./state-lock.ts";

const CONTROL_FD = 3;
const SIGNAL_EVERY_MS = 25;
/** Time allowed for replies to be sent at shutdown. Any request still open, such as a long poll, is then cut off. */
const CLOSE_MS = 1000;
/** Where workerd's TLS library looks for the system's certificates. */
const TLS_VARIABLES = ["SSL_CERT_FILE", "SSL_CERT_DIR"];
/** workerd's routine internal messages, such as one about an alarm that was rescheduled as it fired. */
const ROUTINE = /^\S+:\d+: \w+: (NOSENTRY |drain signal received)/;

export interface Workerd {
  port: number;
  /** Resolves with the signal or exit code that ended it. */
  exited: Promise<string>;
  stop(): Promise<void>;
}

export function workerdBinary(): string {
  try {
    return createRequire(import.meta.url)("workerd").default;
  } catch (error) {
    const install = `npm install --save-prod workerd@${manifest.devDependencies.workerd}`;
    const [cause] = messageOf(error).trim().split("\n");
    throw new Error(`serve needs the package workerd: run "${install}". ${cause}`, { cause: error });
  }
}

const linesOf = (stream: unknown) => createInterface({ input: stream as Readable });

/** Resolves once workerd is listening. By then it has read its modules, so `folder` can be deleted. */
export async function startWorkerd(folder: string, options: WorkerdOptions, lock: StateLock): Promise<Workerd> {
  const { config, env } = workerdConfig(options);
  const configFile = join(folder, "config.capnp");
  await writeFile(configFile, config);
  const child = spawn(workerdBinary(), ["serve", configFile, `--control-fd=${CONTROL_FD}`], {
    env: { ...env, ...Object.fromEntries(TLS_VARIABLES.map((name) => [name, process.env[name]])) },
    stdio: ["ignore", "pipe", "pipe", "pipe", lock.fd],
    // Ctrl-C reaches a whole process group, and would end workerd on the spot.
    detached: true,
  });
  lock.supervise(child);
  const exited = once(child, "close").then(([code, signal]) => signal ?? `exit code ${code}`, messageOf);

  const log = (line: string) => ROUTINE.test(line) || process.stderr.write(`${line}\n`);
  let early: string[] | undefined = [];
  for (const stream of [child.stdout, child.stderr]) {
    linesOf(stream).on("line", (line) => (early ? early.push(line) : log(line)));
  }
  const listening = new Promise<number>((resolve) => {
    linesOf(child.stdio[CONTROL_FD]).on("line", (line) => {
      const { event, port } = JSON.parse(line);
      if (event === "listen") resolve(port);
    });
  });
  const port = await Promise.race([listening, exited]);
  if (typeof port === "string") throw new Error([`workerd did not start (${port}).`, ...early].join("\n"));
  early.forEach(log);
  early = undefined;

  async function stop(): Promise<void> {
    // Repeat the signal: the first only starts `shutdownDelayMs`, and two that arrive together count as one.
    const asking = setInterval(() => child.kill("SIGTERM"), SIGNAL_EVERY_MS);
    const forcing = setTimeout(() => child.kill("SIGKILL"), CLOSE_MS);
    await exited;
    clearInterval(asking);
    clearTimeout(forcing);
  }
  return { port, exited, stop };
}
