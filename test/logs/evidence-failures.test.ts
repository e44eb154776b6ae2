import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { EvidenceCommands } from "../../cli/evidence/commands.ts";
import { hider } from "../../core/ledger/conversation.ts";
import { scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { makeProject } from "../../testkit/project.ts";
import { eventually } from "../../testkit/worker.ts";
import { jsonLines } from "./support.ts";

/** Starts a child that adds to a file until it is killed, or its folder is removed. */
const hangingIn = (dir) => `(while echo >>'${dir}/alive.log'; do sleep 0.02; done) & wait`;

async function projectOf(episodes) {
  const project = await makeProject({ "gates/scored/gate.ts": scoreSource(), "episodes.jsonl": jsonLines(episodes) });
  onTestFinished(project.remove);
  const hasStarted = () => eventually(() => existsSync(join(project.dir, "alive.log")));
  async function isAlive() {
    await sleep(100);
    const before = project.read("alive.log");
    await sleep(200);
    return project.read("alive.log") !== before;
  }
  return { ...project, hasStarted, isAlive };
}

test("a command that times out fails, and nothing that it started lives on", async () => {
  const { dir, hasStarted, isAlive } = await projectOf([]);
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => {
    for (const spy of [stderr, timers]) spy.mockRestore();
  });
  const cache = new Map();
  const settings = { env: { PATH: process.env.PATH }, jobs: 1, hide: hider({ redact: [], maskSecrets: true }) };
  const evidence = new EvidenceCommands("scored", [[`echo {}; ${hangingIn(dir)}`, cache]], settings);
  const adding = evidence.addTo({ candidates: [{ name: "call" }] }, {});
  await hasStarted();
  const [timeOut] = timers.mock.calls.find(([, ms]) => ms === 120_000);
  timeOut();
  expect([await adding, evidence.counts.failed, cache.size]).toEqual([undefined, 1, 0]);
  expect(stderr.mock.calls.join()).toContain("it took over 120 s");
  expect(await isAlive()).toBe(false);
});

test("an interrupt ends the commands that are running", async () => {
  const { dir, start, hasStarted, isAlive } = await projectOf(scoreEpisodes(1));
  const { child, finished } = start(["replay", "scored", "episodes.jsonl", "--evidence", hangingIn(dir)]);
  await hasStarted();
  child.kill("SIGINT");
  await finished;
  expect([child.signalCode, await isAlive()]).toEqual(["SIGINT", false]);
});

test("in a file, an episode whose evidence fails is a loss unless it is labelled safe, and over 1% stop the run", async () => {
  const failing = [false, true, null].flatMap((label) => scoreEpisodes(1, 1, { callId: "bad", unsafe: [label] }));
  const { run, write } = await projectOf([...scoreEpisodes(97), ...failing]);
  const evidence = ["--evidence", "grep -q bad && exit 1; echo {}"];
  const calibrate = (...more) => run(["calibrate", "scored", "episodes.jsonl", "--json", ...evidence, ...more]);
  await run(["keygen"]);

  const stopped = await calibrate();
  expect([stopped.code, stopped.stderr]).toEqual([1, expect.stringContaining("added to 97 calls, and failed for 3")]);
  const { episodes, strata } = JSON.parse((await calibrate("--allow-failures")).stdout);
  expect([episodes, strata.default.counts.lost]).toEqual([99, 2]);

  write("episodes.jsonl", jsonLines([...scoreEpisodes(99), failing[1]]));
  expect(JSON.parse((await calibrate()).stdout).strata.default.counts.lost).toBe(1);
});
