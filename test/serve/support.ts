import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { onTestFinished } from "vitest";
import { keyringOf } from "../../cli/project/keyring.ts";
import { tokenOf } from "../../testkit/worker.ts";

const SCOPES = { agent: ["check"], harness: ["check", "evidence"], reviewer: ["label", "approve"], admin: ["admin"] };
// Names of their own, so that `dev` can take them beside its four.
export const KEYS = Object.entries(SCOPES).map(([role, scopes]) => ({
  name: `team-${role}`,
  scopes,
  token: tokenOf(role),
}));
export const TOKENS = Object.fromEntries(Object.keys(SCOPES).map((role) => [role, tokenOf(role)]));
export const KEYRING = { ".margingate/keyring.json": JSON.stringify(await keyringOf(KEYS)) };

/** Requests to a server, by the role of a key or else by a token. */
export function clientOf(url) {
  async function call(key, route, body = undefined, more = {}) {
    const [method, path] = route.split(" ");
    const headers = { authorization: `Bearer ${TOKENS[key] ?? key}`, "content-type": "application/json", ...more };
    const reply = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    return { status: reply.status, body: await reply.json() };
  }
  async function ok(key, route, body = undefined) {
    const reply = await call(key, route, body);
    if (reply.status !== 200) throw new Error(`${route}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }
  return { url, call, ok, check: (request) => ok("harness", "POST /check", request) };
}

/** Waits for a started `serve --json` or `dev --json`. Rejects with what it said if it ends first. */
export async function whenReady(started) {
  const ended = started.finished.then(({ code, stderr }) => Promise.reject(new Error(`exit ${code}: ${stderr}`)));
  await Promise.race([once(started.child.stdout, "data"), ended]);
  function stop(signal = "SIGTERM") {
    started.child.kill(signal);
    return started.finished;
  }
  return { ...started, ...clientOf(JSON.parse(started.output.stdout).url), stop };
}

export const startServer = (project, command, args = [], env = {}) =>
  whenReady(project.start([command, "--port", "0", "--json", ...args], { env }));

/** A server that lasts as long as the test. */
export async function serving(project, { command = "serve", args = [], env = {} } = {}) {
  const server = await startServer(project, command, args, env);
  onTestFinished(() => server.stop());
  return server;
}

/** The processes that a server started itself: its workerd, and the shell that would kill it. */
export function childrenOf({ child }) {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,comm="], { encoding: "utf8" }).trim().split("\n");
  const own = rows.map((row) => row.trim().split(/\s+/)).filter(([, parent]) => Number(parent) === child.pid);
  const pidOf = (name) => Number(own.find(([, , command]) => name.test(command))[0]);
  return { workerd: pidOf(/workerd$/), keeper: pidOf(/(^|\/)sh$/) };
}

export const isUp = ({ url }) =>
  fetch(`${url}/health`).then(
    ({ ok }) => ok,
    () => false,
  );

/** A gate whose remote validator is told the text and JSON in the worker's `env`, but for the keyring. */
export const echoGate = (url) => `import { defineScoreGate, remote } from "margingate";
const shown = (env) => Object.entries(env).filter(([name]) => !/^(MARGINGATE_KEYS_|GATES|LEDGER|SESSIONS|APPROVALS|ARTEFACTS)/.test(name));
const headers = (env) => ({ "x-env": encodeURIComponent(JSON.stringify(Object.fromEntries(shown(env)))) });
export default defineScoreGate({ validator: remote({ url: "${url}", version: "1", headers }), risk: { alpha: 0.1 } });`;

export const ECHO_CHECK = { gate: "echo", candidates: [{ name: "call" }] };

/** That validator, on loopback. Each reply waits for `beforeReply`. */
export async function echoService(tls = undefined) {
  const service = { url: "", env: undefined, beforeReply: async () => {} };
  async function reply(request, response) {
    service.env = JSON.parse(decodeURIComponent(request.headers["x-env"]));
    await service.beforeReply();
    response.end(JSON.stringify({ version: "1", scores: [0.5] }));
  }
  const options = { ...tls, maxHeaderSize: 2 ** 20 };
  const server = (tls ? createTlsServer : createServer)(options, reply).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return Object.assign(service, {
    url: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}/`,
    async envOf(worker) {
      service.env = undefined;
      await worker.check(ECHO_CHECK);
      return service.env;
    },
  });
}
