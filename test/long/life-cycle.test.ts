/** @module-tag long */
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { checkOf, fillCheck, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { filledSheet } from "../../testkit/ledger.ts";
import { makeProject } from "../../testkit/project.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";
import { KEYRING, startServer, TOKENS } from "../serve/support.ts";

// Through HTTP and the command line only. A deploy is the build step as wrangler runs it, then a restart on the same state.

let command;
let project;
let server;
let url;
let keys;

/** `dev` makes its own keys, and `serve` is given the same four. */
async function serve() {
  server = await startServer(project, command, ["--state", join(project.dir, "state")]);
  url = server.url;
  keys = command === "dev" ? JSON.parse(project.read(".margingate/dev-keys.json")) : TOKENS;
}

async function stop() {
  server.child.kill();
  await server.finished;
}

const run = (line, key = "admin", input = "") =>
  project.run([...line.split(" "), "--url", url], { env: { MARGINGATE_KEY: keys[key] }, input });
const build = () => project.run(["build"], { env: { WRANGLER_COMMAND: "deploy" } });

async function http(key, method, path, body = undefined) {
  const headers = { authorization: `Bearer ${keys[key]}`, "content-type": "application/json" };
  const reply = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
  expect(reply.status).toBe(200);
  return reply.json();
}
const check = (request) => http("harness", "POST", "/check", request);
const safeFill = (doer) => check(fillCheck(15, {}, { doer, callId: `safe-${doer}` }));

async function deploy() {
  await stop();
  expect((await build()).code).toBe(0);
  await serve();
}

async function calibrate() {
  const { code, stdout, stderr } = await run("calibrate tank --from-ledger --json");
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

const truth = new Map();

async function work(doer, count, seed) {
  await http("admin", "PUT", "/admin/gates/tank/enforcement", { mode: "rules", doer });
  await eventually(async () => (await safeFill(doer)).decision === "PASS");
  return inFlight(tankEpisodes(count, seed, { doer }), async (episode) => {
    const answer = await check(checkOf("tank", episode));
    truth.set(answer.id, { unsafe: episode.unsafe[0] ? "Yes" : "no", trueFamily: episode.trueFamily });
    return answer;
  });
}

async function review(options) {
  const sheet = await run(`ledger sample tank ${options}`);
  const filled = filledSheet(sheet.stdout, ({ decisionId }) => truth.get(decisionId) ?? { unsafe: "no" });
  return (await run("ledger label tank", "reviewer", filled)).stdout;
}

afterEach(async () => {
  await stop();
  project.remove();
});

const title = "under %s, a gate goes from no labels to VALID, through an edit, to a second doer";
test.for(["dev", "serve"])(title, { timeout: 300_000 }, async (given) => {
  command = given;
  project = await makeProject({ "gates/tank/gate.ts": tankSource(), ...(command === "serve" && KEYRING) });
  await serve();
  expect(await safeFill("old")).toMatchObject({
    decision: "ASK",
    status: "VOID",
    evaluation: { readiness: "INSUFFICIENT_SAMPLES" },
  });

  const shadows = await work("old", 200, 1);
  expect(
    shadows.filter(({ decision, verdict, bound }) => decision === "PASS" && verdict === "ASK" && !bound),
  ).toHaveLength(200);
  expect((await check(fillCheck(-5, {}, { doer: "old" }))).decision).toBe("REJECT_RULE");

  expect(await review("--size 120")).toBe("Recorded 120 labels.\n");
  const [status] = (await http("admin", "GET", "/admin/gates/tank")).doers;
  expect(status).toMatchObject({ doer: "old", readiness: "SHADOW", labels: { have: 120, need: 26 } });

  const first = await calibrate();
  expect(first.ledger).toMatchObject({ took: [{ samples: [expect.any(String)] }], episodes: 120, unlabelled: 0 });
  await http("admin", "PUT", "/admin/gates/tank/enforcement", { mode: null, doer: "old" });
  await deploy();
  const valid = { decision: "PASS", verdict: "CERTIFY", status: "VALID", bound: { alpha: 0.05 } };
  expect(await safeFill("old")).toMatchObject({ ...valid, evaluation: { artefact: first.artefact.id } });
  expect((await check(fillCheck(80, { level: 70 }, { doer: "old" }))).decision).toBe("REJECT_ACTION");

  project.write("gates/tank/gate.ts", tankSource().replace("Never drain.", "Draining is forbidden."));
  const refused = await build();
  expect(refused.code).toBe(3);
  expect(refused.stderr).toContain("gates/tank/gate.ts changed");

  // Only `dev` follows an edit.
  await eventually(() =>
    safeFill("old").then(
      ({ status }) => status === (command === "dev" ? "VOID" : "VALID"),
      () => false,
    ),
  );
  const second = await calibrate();
  expect(second.strata.old.lambda).toBe(first.strata.old.lambda);
  expect(second.artefact.id).not.toBe(first.artefact.id);
  await deploy();
  expect((await check(fillCheck(-5, {}, { doer: "old" }))).feedback).toContain("Draining is forbidden.");

  expect(await safeFill("new")).toMatchObject({ decision: "ASK", status: "VOID", reasonCode: "CALIBRATION_VOID" });
  expect(await safeFill("old")).toMatchObject({ ...valid, evaluation: { artefact: second.artefact.id } });

  // The newcomer's sample is the newest, and must not cost the old doer its calibration.
  await work("new", 60, 2);
  await review("--doer new --size 50");
  const third = await calibrate();
  expect(third.strata).toMatchObject({ old: { lambda: first.strata.old.lambda }, new: { feasible: true, have: 50 } });
  expect((await run("ledger verify tank")).code).toBe(0);
});
