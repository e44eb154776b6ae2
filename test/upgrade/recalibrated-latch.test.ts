import { expect, onTestFinished, test } from "vitest";
import { command } from "../ledger/support.ts";
import { scoreCheck, scoreEpisodes } from "../support/gates.ts";
import { eventually, inFlight } from "../support/worker.ts";
import { serveRelease } from "./support.ts";

const drifted = (count, seed) => scoreEpisodes(count, seed, { doer: "drifted" });
/** The episodes that calibrated the recorded gate, whose doer "drifted" has latched. */
const OLD = drifted(400, 1);
const CHECK = scoreCheck(0.99, { doer: "drifted" });
const [GATE, ARTEFACT] = ["gates/scored/gate.ts", "artefacts/scored.json"];

async function upgraded() {
  const worker = await serveRelease("1cdb829");
  onTestFinished(() => worker.stop());
  const { read, write } = worker.project;
  expect(await command(worker, "keygen")).toMatchObject({ code: 0 });
  const doer = async () =>
    (await worker.ok("admin", "GET /admin/gates/scored")).doers.find(({ doer }) => doer === "drifted");
  async function calibrate(episodes, options = "") {
    write("in.jsonl", episodes.map((episode) => JSON.stringify(episode)).join("\n"));
    const result = await command(worker, `calibrate scored in.jsonl ${options}`.trim());
    expect(result).toMatchObject({ code: 0 });
    return result.stdout;
  }
  /** The status before any check, and then the status that a check gets. */
  async function deploy() {
    await worker.redeploy();
    return [(await doer()).status, (await worker.check(CHECK)).status];
  }
  return { worker, read, write, doer, calibrate, deploy };
}

const [LATCHED, CLEAR] = ["DEGRADED", "VALID"].map((status) => [status, status]);

test("a latch outlasts every calibration on mostly the same episodes, and new episodes clear it", async () => {
  const { read, write, doer, calibrate, deploy } = await upgraded();
  const { cause, at } = (await doer()).drift.latched;

  const inGroups = OLD.map((episode, position) => ({ ...episode, group: `task-${position >> 2}` }));
  expect(await calibrate(inGroups)).toContain('"drifted" stays latched');
  expect(await deploy()).toEqual(LATCHED);

  write(GATE, `// A comment.\n${read(GATE).replace("alpha: 0.05", "alpha: 0.04")}`);
  await calibrate(OLD.toReversed(), "--seed 7");
  // An edited gate may read another column of the same sheet.
  await calibrate(OLD.toReversed().map((episode) => ({ ...episode, context: { votes: 3 } })));
  await calibrate(OLD.toReversed());
  await calibrate(scoreEpisodes(400, 3, { doer: "another" }));
  await calibrate(OLD.slice(100).map((episode) => ({ ...episode, unsafe: [episode.candidates[0].score < 0.3] })));
  await calibrate([...OLD, ...drifted(20, 4)]);
  await deploy();
  expect(await doer()).toMatchObject({ status: "DEGRADED", drift: { latched: { cause, at } } });

  expect(await calibrate(drifted(400, 5))).not.toContain("latched");
  expect(await deploy()).toEqual(CLEAR);
});

test("new episodes clear a latch of the old release at once", async () => {
  const { calibrate, deploy } = await upgraded();
  await calibrate(drifted(400, 5));
  expect(await deploy()).toEqual(CLEAR);
});

test("calibrations on the same episodes are reset together, and latch together", async () => {
  const { worker, read, write, doer, calibrate, deploy } = await upgraded();
  const first = read(ARTEFACT);
  await calibrate(OLD.slice(1));
  expect(await deploy()).toEqual(LATCHED);
  await worker.ok("admin", "POST /admin/gates/scored/drift/reset", { reason: "the cause has passed" });
  expect((await doer()).status).toBe("VALID");

  await eventually(async () => {
    await inFlight(Array(100).fill(scoreCheck(0.001, { doer: "drifted" })), (check) => worker.check(check));
    return (await doer()).status === "DEGRADED";
  });
  write(ARTEFACT, first);
  expect(await deploy()).toEqual(LATCHED);
});
