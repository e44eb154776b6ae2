import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { open, readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Target } from "./load.ts";

/** The tank gate's three rules, on each of a check's candidates. */
const POLICY = `package tank

refused contains at if input.candidates[at].args.litres < 0

refused contains at if {
	input.context.locked
	input.candidates[at]
}

refused contains at if input.candidates[at].args.litres > 80

default allow := false

allow if count(refused) < count(input.candidates)
`;

export interface Opa {
  url: string;
  pid: number;
  /** How many decisions its log holds. */
  logged(): Promise<number>;
  stop(): Promise<unknown>;
}

export const OPA_TARGET: Target = {
  path: "/v1/data/tank/allow",
  wrap: (check) => `{"input":${check}}`,
  isGood: (reply) => reply.includes('"result":true'),
};

export const hasOpa = () => spawnSync("opa", ["--help"]).status === 0;

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** `opa run --server` on loopback, with decision logs to a file and no log of requests. */
export async function startOpa(scratch: string): Promise<Opa> {
  const [policy, logPath] = [join(scratch, "tank.rego"), join(scratch, "opa.log")];
  await writeFile(policy, POLICY);
  const log = await open(logPath, "w");
  const address = `127.0.0.1:${await freePort()}`;
  const options = ["--addr", address, "--skip-version-check", "--log-level=error", "--set=decision_logs.console=true"];
  const child = spawn("opa", ["run", "--server", ...options, policy], { stdio: ["ignore", log.fd, log.fd] });
  const ended = once(child, "exit").finally(() => log.close());
  const url = `http://${address}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null) throw new Error(`opa ended: ${await readFile(logPath, "utf8")}`);
    await sleep(100);
  }
  return {
    url,
    pid: child.pid as number,
    async logged() {
      let count = 0;
      for await (const line of (await open(logPath)).readLines()) if (line.includes('"decision_id"')) count++;
      return count;
    },
    stop() {
      child.kill();
      return ended;
    },
  };
}
