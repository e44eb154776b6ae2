import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { payCheck, paySource } from "../../testkit/controls/gates.ts";
import { verifiedLedger } from "../../testkit/operations/rig.ts";
import { checkout } from "../../testkit/project.ts";
import { eventually } from "../../testkit/worker.ts";
import { project } from "../cli/fixtures.ts";
import { childrenOf, clientOf, ECHO_CHECK, echoGate, echoService, isUp, KEYRING, serving, TOKENS } from "./support.ts";

const LATE = { ...KEYRING, "gates/pay/gate.ts": paySource('audit: { write: "after" }') };

/** Holds each batch of entries back for 400 ms. In the usual 50 it would be written before workerd ends, by luck. */
const SLOW_WRITES = `if (globalThis.scheduler) {
  const wait = scheduler.wait.bind(scheduler);
  scheduler.wait = (ms) => wait(8 * ms);
}`;

async function socketTo({ url }) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => socket.destroy());
  await once(socket, "connect");
  return socket;
}

test("every answer of a gate that writes after the reply is in the ledger, though all its processes get SIGTERM", async () => {
  const made = await project({ ...LATE, "gates/pay/gate.ts": LATE["gates/pay/gate.ts"] + SLOW_WRITES });
  const server = await serving(made);
  const { workerd, keeper } = childrenOf(server);
  const ids = [];
  async function client() {
    for (;;) {
      ids.push((await server.check(payCheck("pay", 1))).id);
      if (ids.length === 300) for (const pid of [workerd, keeper, server.child.pid]) process.kill(pid, "SIGTERM");
    }
  }
  await Promise.allSettled(Array.from({ length: 8 }, client));
  expect(await server.finished).toMatchObject({ code: 0, stderr: "Stopping.\n" });
  expect(parseDecisionId(ids.at(-1)).late).toBeDefined();
  const recorded = await verifiedLedger(await serving(made), "pay");
  expect(recorded.map(({ id }) => id).sort()).toEqual(ids.sort());
});

test("Ctrl-C lets a check under way finish, and waits for no long poll or idle connection", async () => {
  const echo = await echoService();
  const { dir } = await project({
    ...LATE,
    "gates/echo/gate.ts": echoGate(echo.url).replace("risk:", "timeoutMs: 30000, risk:"),
  });
  const child = spawn(process.execPath, [join(checkout, "dist/cli/main.js"), "serve", "--port", "0", "--json"], {
    cwd: dir,
    detached: true,
  });
  onTestFinished(() => child.kill());
  const closed = once(child, "close");
  const said = text(child.stderr);
  const server = clientOf(JSON.parse(await once(child.stdout, "data")).url);
  const { id } = await server.ok("harness", "POST /approvals", {
    decisionId: (await server.check(payCheck("pay", 2000))).id,
  });
  const poll = server.call("harness", `GET /approvals/${id}?wait=60`).catch(() => "cut off");
  await socketTo(server);

  echo.beforeReply = async () => {
    process.kill(-child.pid, "SIGINT");
    await eventually(async () => (await server.call("admin", "GET /health")).status === 503);
    process.kill(-child.pid, "SIGINT");
  };
  expect(await server.check(ECHO_CHECK)).toMatchObject({ reasonCode: "CALIBRATION_VOID" });
  expect([await poll, await closed]).toEqual(["cut off", [0, null]]);
  expect(await said).not.toContain("cut off");
});

test("a request that never ends is cut off at the limit", async () => {
  const server = await serving(await project({ ...KEYRING, "gates/pay/gate.ts": paySource("timeoutMs: 100") }));
  const headers = `host: x\r\nauthorization: Bearer ${TOKENS.harness}\r\ncontent-type: application/json\r\ncontent-length: 99`;
  (await socketTo(server)).write(`POST /check HTTP/1.1\r\n${headers}\r\n\r\n{`);
  await server.ok("admin", "GET /admin/gates");
  expect(await server.stop()).toMatchObject({ code: 0, stderr: expect.stringContaining("The limit is 8.1 seconds") });
});

test("under npx, which passes no signal on, it stops with its parent", async () => {
  const { dir } = await project(LATE);
  const env = { ...process.env, npm_lifecycle_script: "margingate serve" };
  const script = `"${process.execPath}" "${join(checkout, "dist/cli/main.js")}" serve --port 0 --json 2>&1; true`;
  const shell = spawn("sh", ["-c", script], { cwd: dir, env });
  const server = JSON.parse(await once(shell.stdout, "data"));
  shell.kill();
  const [said] = await Promise.all([once(shell.stdout, "data"), once(shell, "close")]);
  expect([String(said), await isUp(server)]).toEqual(["Stopping.\n", false]);
});
