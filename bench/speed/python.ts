import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { promisify } from "node:util";
import { packageRoot } from "../../cli/package.ts";
import { interleave, median, type Row } from "./compare.ts";
import { token } from "./project.ts";
import { ruleProject } from "./rule-gates.ts";
import { serve } from "./served.ts";

const run = promisify(execFile);
const PYTHON = process.env.MARGINGATE_PYTHON ?? "python3";
const ROUND_TRIP_MS = 30;
const CALLS = 30;

// Each prints the milliseconds of its calls.
const IN_PYTHON = `
import json, os, time
from margingate import Client, guard
client = Client(os.environ["URL"], os.environ["KEY"])
@guard(client, "plain", context=lambda call: {"level": 10, "flow": 14, "locked": False})
def fill(litres):
    return "filled"
times = []
for litres in range(${CALLS}):
    began = time.perf_counter()
    assert fill(litres) == "filled"
    times.append(1000 * (time.perf_counter() - began))
print(json.dumps(times))`;

const IN_TYPESCRIPT = `
import assert from "node:assert";
import { createClient, guard } from "margingate/client";
const gate = createClient({ url: process.env.URL, key: process.env.KEY }).gate("plain");
const fill = guard(() => "filled", { gate, action: "fill", context: () => ({ level: 10, flow: 14, locked: false }) });
const times = [];
for (let litres = 0; litres < ${CALLS}; litres++) {
  const began = performance.now();
  assert.equal(await fill({ litres }), "filled");
  times.push(performance.now() - began);
}
console.log(JSON.stringify(times));`;

/** Joins each connection to `port`, half a round trip away. Its first bytes also wait for TCP's handshake. */
const relayTo = (port: number, roundTripMs: number) => (near: Socket) => {
  const far = connect({ port, host: "127.0.0.1", noDelay: true });
  const openAt = performance.now() + roundTripMs;
  const later = (work: () => void) =>
    roundTripMs > 0 ? setTimeout(work, Math.max(0, openAt - performance.now()) + roundTripMs / 2) : work();
  near.setNoDelay();
  for (const [from, to] of [
    [near, far],
    [far, near],
  ] as const) {
    from.on("data", (bytes) => later(() => to.write(bytes)));
    from.on("close", () => later(() => to.destroy())).on("error", () => {});
  }
};

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

export async function* pythonGuard(scratch: string): AsyncGenerator<Row | string> {
  const hasPython = spawnSync(PYTHON, ["-c", "import sys; sys.exit(sys.version_info < (3, 10))"]).status === 0;
  if (!hasPython || spawnSync("openssl", ["version"]).status !== 0)
    return yield "Python's row was skipped: it needs `python3` 3.10 or later, and `openssl`.";
  const [key, cert] = [join(scratch, "tls.key"), join(scratch, "tls.pem")];
  const selfSigned = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench -addext subjectAltName=IP:127.0.0.1";
  await run("openssl", [...selfSigned.split(" "), "-keyout", key, "-out", cert]);
  const worker = await serve(await ruleProject(join(scratch, "python")));
  const pair = { key: await readFile(key), cert: await readFile(cert) };
  const tls = createTlsServer(pair, relayTo(Number(new URL(worker.url).port), 0));
  const distance = createServer(relayTo(await listen(tls), ROUND_TRIP_MS));
  try {
    const env = {
      ...{ PATH: process.env.PATH, PYTHONPATH: join(packageRoot, "python/src"), PYTHONDONTWRITEBYTECODE: "1" },
      ...{ URL: `https://127.0.0.1:${await listen(distance)}`, KEY: token },
      ...{ SSL_CERT_FILE: cert, NODE_EXTRA_CA_CERTS: cert },
    };
    const side = (program: string, args: string[]) => async () =>
      median(JSON.parse((await run(program, args, { env, cwd: packageRoot })).stdout));
    const [ours = [], baseline = []] = await interleave(9, [
      side(PYTHON, ["-c", IN_PYTHON]),
      side(process.execPath, ["--input-type=module", "-e", IN_TYPESCRIPT]),
    ]);
    const work = `Python's \`guard\` against TypeScript's, over TLS ${ROUND_TRIP_MS} ms away`;
    yield { work, unit: "ms", ours, baseline, target: { atMost: 1.15 } };
  } finally {
    for (const server of [distance, tls]) server.close();
    await worker.stop();
  }
}
