import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, request } from "undici";
import { loadGate } from "../cli/bundle/load.ts";
import { buildWorker } from "../cli/bundle/worker.ts";
import { startLocalWorker } from "../cli/local-worker.ts";
import { keyringOf } from "../cli/project/keyring.ts";
import { writeTrustedKeys } from "../cli/project/trusted-keys.ts";
import { buildArtefact } from "../core/artefact/build.ts";
import { artefactText, generateSigningKey, signArtefact } from "../core/artefact/signing.ts";
import { calibrate } from "../core/index.ts";
import { makeProject } from "./project.ts";

const USUAL_KEYS = [
  { name: "agent", scopes: ["check"] },
  { name: "harness", scopes: ["check", "evidence"] },
  { name: "reviewer", scopes: ["label", "approve"] },
  { name: "admin", scopes: ["admin"] },
];

const dispatcher = new Agent();

export const tokenOf = (name) => `token-of-${name}`;

/** Options for a test that would otherwise wait seconds for a halt, a latch or a mode to reach a shard. */
export const SHORT_LEASE = { bindings: { MARGINGATE_LEASE_MS: 100 } };

/**
 * A project of `files`, built and served in workerd with its state on disk. `episodes` calibrates gates by name before
 * the first deploy, `keys` adds to the usual four, and the other options go to `buildWorker` and `startLocalWorker`.
 */
export async function deployProject(files, { episodes = {}, ...options } = {}) {
  const project = await makeProject(files);
  const signer = await generateSigningKey();
  await writeTrustedKeys(project.dir, [signer.trusted]);

  async function calibrateGate(name, labelled, privateKey = signer.privateKey) {
    const loaded = await loadGate(project.dir, name);
    const result = await calibrate(loaded.gate, labelled, { seed: 1 });
    const artefact = await signArtefact(buildArtefact(loaded, result, Date.now()), privateKey);
    project.write(`artefacts/${name}.json`, artefactText(artefact));
    return artefact;
  }
  for (const [name, labelled] of Object.entries(episodes)) await calibrateGate(name, labelled);
  return { ...(await serveProject(project, options)), calibrate: calibrateGate };
}

/** Builds a project as it is, and serves it. */
export async function serveProject(project, { keys = [], entry = undefined, ...options } = {}) {
  const logs = [];
  const local = await startLocalWorker({
    bundle: await buildWorker(project.dir, { entry }),
    keyring: await keyringOf([...USUAL_KEYS, ...keys].map((key) => ({ ...key, token: tokenOf(key.name) }))),
    stateDir: join(project.dir, "state"),
    onLog: ({ message }) => logs.push(message),
    ...options,
  });

  /** `route` is like "GET /health"; a body that is a string is sent as it is. */
  async function call(key, route, body = undefined, headers = {}) {
    const [method, path] = route.split(" ");
    // `fetch` costs this process nearly as much as a check costs the worker.
    const reply = await request(local.url + path, {
      method,
      dispatcher,
      headers: {
        "content-type": "application/json",
        ...(key && { authorization: `Bearer ${tokenOf(key)}` }),
        ...headers,
      },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await reply.body.text();
    return {
      status: reply.statusCode,
      get headers() {
        return new Headers(reply.headers);
      },
      body: /json/.test(reply.headers["content-type"]) ? JSON.parse(text) : text,
    };
  }

  /** The body of a reply that must be a 200. */
  async function ok(key, route, body = undefined, headers = {}) {
    const reply = await call(key, route, body, headers);
    if (reply.status !== 200) throw new Error(`${route}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  return {
    project,
    local,
    url: local.url,
    logs,
    call,
    ok,
    check: (request, key = "harness") => ok(key, "POST /check", request),
    restart: (changes = {}) => local.reload(changes),
    async redeploy() {
      await buildWorker(project.dir, { entry });
      await local.reload();
    },
    async stop() {
      await local.stop();
      project.remove();
    },
  };
}

/** Repeats `attempt` until it gives something truthy: a switch or a latch takes up to a lease to reach a shard. */
export async function eventually(attempt, patienceMs = 20_000) {
  for (const began = Date.now(); Date.now() - began < patienceMs; await sleep(100)) {
    const result = await attempt();
    if (result) return result;
  }
  throw new Error(`still not so after ${patienceMs} ms: ${attempt}`);
}

/** Maps `items` with a few calls in flight at a time. */
export async function inFlight(items, each, width = 16) {
  const results = new Array(items.length);
  const queue = items.entries();
  const work = async () => {
    for (const [position, item] of queue) results[position] = await each(item, position);
  };
  await Promise.all(Array.from({ length: width }, work));
  return results;
}
