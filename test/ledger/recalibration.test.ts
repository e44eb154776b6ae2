/** @module-tag long */
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { RemoteLedger } from "../../cli/ledger/remote.ts";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { checkOf, scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { deployProject, eventually, inFlight, tokenOf } from "../../testkit/worker.ts";

const AGNOSTIC = scoreSource().replace("alpha:", 'mode: "agnostic", alpha:');
let worker;

beforeAll(async () => {
  const files = Object.fromEntries(["doers", "short"].map((name) => [`gates/${name}/gate.ts`, scoreSource()]));
  worker = await deployProject({ ...files, "gates/agnostic/gate.ts": AGNOSTIC });
  // So that `calibrate` makes a key of its own.
  await writeTrustedKeys(worker.project.dir, []);
  vi.stubEnv("MARGINGATE_KEY", tokenOf("admin"));
});
afterAll(() => worker.stop());

const artefactOf = (gate) => worker.project.read(`artefacts/${gate}.json`);

async function calibrateOn(gate, episodes) {
  worker.project.write("in.jsonl", episodes.map((episode) => JSON.stringify(episode)).join("\n"));
  expect((await command(worker, `calibrate ${gate} in.jsonl`)).code).toBe(0);
}

/** Sends the episodes as checks, and gives the outcomes that would label them. */
const send = (gate, episodes) =>
  inFlight(episodes, async (episode) => ({
    decisionId: (await worker.check(checkOf(gate, episode))).id,
    unsafe: episode.unsafe,
  }));
const label = (outcomes) => worker.ok("reviewer", "POST /outcomes", outcomes);

async function statuses(gate) {
  const { doers } = await worker.ok("admin", `GET /admin/gates/${gate}`);
  return Object.fromEntries(doers.map(({ doer, status, threshold }) => [doer, [status, threshold]]));
}

test("calibrating one doer leaves the others their thresholds and latches, however often", async () => {
  await calibrateOn(
    "doers",
    ["calm", "drifted"].flatMap((doer, at) => scoreEpisodes(400, at, { doer })),
  );
  await worker.redeploy();
  await inFlight(Array(400).fill(scoreCheck(0.001, { gate: "doers", doer: "drifted" })), (check) =>
    worker.check(check),
  );
  await eventually(async () => (await statuses("doers")).drifted[0] === "DEGRADED");
  const before = await statuses("doers");

  for (const doer of ["new", "newer"]) {
    await label(await send("doers", scoreEpisodes(60, 7, { doer })));
    const { code, stdout } = await command(worker, `calibrate doers --from-ledger --doer ${doer}`);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('"drifted" keeps its thresholds') });
  }
  await worker.redeploy();
  const valid = ["VALID", expect.any(Number)];
  expect(await statuses("doers")).toEqual({ ...before, new: valid, newer: valid });
  expect(await worker.check(scoreCheck(0.99, { gate: "doers", doer: "drifted" }))).toMatchObject({
    reasonCode: "DRIFT_ALARM",
  });

  // The same episodes are the same calibration, whoever else is in the file.
  await calibrateOn("doers", scoreEpisodes(400, 1, { doer: "drifted" }));
  await worker.redeploy();
  expect((await statuses("doers")).drifted).toEqual(before.drifted);
});

test("after an edit of the gate no threshold is taken over, and voiding a live doer takes --force", async () => {
  worker.project.write("gates/doers/gate.ts", scoreSource("timeoutMs: 999"));
  const before = artefactOf("doers");
  const refused = await command(worker, "calibrate doers --from-ledger --doer new");
  expect(refused).toMatchObject({ code: 3, stdout: expect.stringContaining('"drifted" would turn VOID') });
  expect(artefactOf("doers")).toBe(before);
  expect((await command(worker, "calibrate doers --from-ledger --doer new --force")).code).toBe(0);
  expect(Object.keys(JSON.parse(artefactOf("doers")).strata)).toEqual(["new"]);
});

test("a sample that is one task short says so, and a steep drop takes --force", async () => {
  await calibrateOn("short", scoreEpisodes(400));
  const before = artefactOf("short");
  const outcomes = await send("short", scoreEpisodes(300, 2));
  const remote = new RemoteLedger("short", worker);
  const { decisions } = await remote.sample((await remote.draw({ size: 18 })).id);
  // Reports of outcomes bring the doer's count of labels over what it needs.
  await label(outcomes.filter(({ decisionId }, at) => at < 10 || decisions.some(({ id }) => id === decisionId)));

  const short = await command(worker, "calibrate short --from-ledger");
  expect(short.code).toBe(3);
  expect(short.stdout).toContain('"default" has 18 of 19 tasks. Label at least 1 more');
  const all = await command(worker, "calibrate short --from-ledger --all");
  expect(all.code).toBe(3);
  expect(all.stdout).toMatch(
    /certified falls from \d\d\.\d% to \d\.\d%\.\n.*ledger sample short .*\nNo artefact was written.*--force/,
  );
  expect(artefactOf("short")).toBe(before);
  expect((await command(worker, "calibrate short --from-ledger --all --force")).code).toBe(0);
  expect(artefactOf("short")).not.toBe(before);

  // Once a harness has labelled everything, the short sample is no obstacle.
  await label(outcomes);
  expect((await command(worker, "calibrate short --from-ledger --verbose")).stdout).toMatch(
    /^From the ledger, 300 episodes/,
  );
});

test("one doer's decisions do not set a threshold that serves them all", async () => {
  await label(await send("agnostic", scoreEpisodes(30, 1, { doer: "careful" })));
  const { code, stdout } = await command(worker, "calibrate agnostic --from-ledger --doer careful");
  expect({ code, stdout }).toEqual({ code: 3, stdout: expect.stringContaining('"careful" alone') });
});

test("--doer takes that doer's labelled sample, and not all of its decisions", async () => {
  const outcomes = await send("short", scoreEpisodes(100, 3, { doer: "sampled" }));
  const remote = new RemoteLedger("short", worker);
  const { decisions } = await remote.sample((await remote.draw({ size: 40, doer: "sampled" })).id);
  await label(outcomes.filter(({ decisionId }) => decisions.some(({ id }) => id === decisionId)));
  const { stdout } = await command(worker, "calibrate short --from-ledger --doer sampled --json");
  expect(JSON.parse(stdout)).toMatchObject({ kept: ["default"], ledger: { episodes: 40, unlabelled: 0 } });
});
