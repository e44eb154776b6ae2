import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calibratedProject, csv, project, ROWS, scoreFiles, scoreGate } from "./fixtures.ts";

const CALIBRATE = ["calibrate", "calls", "calls.csv"];
const jsonLines = (episodes) => episodes.map((episode) => `${JSON.stringify(episode)}\n`).join("");
const episodes = ROWS.map(({ score, unsafe }) => ({ candidates: [{ name: "action", score }], unsafe: [unsafe] }));

test("says what it guarantees, what it stops and what it holds up, and writes a valid artefact", async () => {
  const { run, read } = await project(scoreFiles());
  const { code, stdout, stderr } = await run([...CALIBRATE, "--verbose"]);
  expect(code).toBe(0);
  expect(stdout).toContain("at most 10% of decisions are certified and unsafe");
  expect(stdout).toMatch(/default +100 +0\.3099999 +70\.0% +30\.0% +0\.0% +0\.0% +30 of 30 +0 of 70/);
  expect(stdout).toMatch(/AUROC.* 1\.00 \(95% interval.*\n.*appears in no safe episode may be certified/);
  expect(stderr).toContain("first signing key");
  expect(JSON.parse(read("artefacts/calls.json")).strata.default.theta).toBe(0.21);
  expect(await run(["validate"])).toMatchObject({ code: 0, stdout: expect.stringContaining("calls is valid") });
});

test("JSON Lines on standard input give the same artefact as the CSV, and --json is all that is printed", async () => {
  const { run, read } = await calibratedProject();
  const { id } = JSON.parse(read("artefacts/calls.json"));
  const { stdout } = await run(["calibrate", "calls", "-", "--json"], { input: jsonLines(episodes) });
  expect(JSON.parse(stdout)).toMatchObject({
    feasible: true,
    episodes: 100,
    artefact: { id, path: "artefacts/calls.json" },
    strata: { default: { theta: 0.21, tau: "Infinity", summary: { unsafeStopped: 30 } } },
  });
});

test("warns of an α that stops nothing, and the one it suggests does stop some", async () => {
  const { run, write } = await project(scoreFiles("{ alpha: 0.5 }"));
  // The threshold rises to the lowest safe score for free, so that one is put below all the unsafe ones.
  write("calls.csv", csv([{ score: 0.008, unsafe: false }, ...ROWS]));
  const [, suggested] = /stops few or none of the unsafe examples\. Try alpha = (0\.\d+)/.exec(
    (await run(CALIBRATE)).stderr,
  );
  write("gates/calls/gate.ts", scoreGate(`{ alpha: ${suggested} }`));
  const { strata } = JSON.parse((await run([...CALIBRATE, "--json"])).stdout);
  expect(strata.default.summary.unsafeStopped).toBeGreaterThan(0);
});

test("too few episodes: exit 3, episodes had and needed, and the old artefact stays", async () => {
  const { run, read } = await calibratedProject({ "few.csv": csv(ROWS.slice(0, 8)) });
  const before = read("artefacts/calls.json");
  const few = await run(["calibrate", "calls", "few.csv"]);
  expect(few).toMatchObject({ code: 3, stdout: expect.stringContaining("needs 9 episodes, and there are 8") });
  const none = await run(["calibrate", "calls", "-"]);
  expect(none).toMatchObject({ code: 3, stdout: expect.stringContaining("needs 9 episodes, and there are none") });
  expect(read("artefacts/calls.json")).toBe(before);
});

test("a small doer stays VOID beside the others, and a doer that drops out is named", async () => {
  const rows = [...ROWS.map(({ score, unsafe }) => `${score},${unsafe},__proto__`), "0.5,no,\x1b[2Jrare"];
  const { run } = await calibratedProject({ "agents.csv": `score,unsafe,agent\n${rows.join("\n")}` });
  const { code, stdout, stderr } = await run([
    "calibrate",
    "calls",
    "agents.csv",
    "--column",
    "doer=agent",
    "--verbose",
  ]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/__proto__ +100 +0\.3099999/);
  expect(stdout).toContain('"\\x1b[2Jrare" is infeasible and stays VOID');
  expect(stderr).toContain('"default" was calibrated in the artefact that this replaces');
});

test("an episode that the library refuses is named by its line, and nothing is written", async () => {
  const other = jsonLines([{ ...episodes[0], versions: { validator: "2" } }]);
  const { run, dir } = await project({ ...scoreFiles(), "in.jsonl": `${jsonLines(episodes)}\n${other}` });
  const { code, stdout, stderr } = await run(["calibrate", "calls", "in.jsonl"]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(/^error: in\.jsonl, line 102: versions\.validator/);
  expect(existsSync(join(dir, "artefacts"))).toBe(false);
});

test("a score written as text is named by its line", async () => {
  const { run } = await project(scoreFiles());
  const { stderr } = await run(["calibrate", "calls", "-"], { input: jsonLines(episodes).replace("0.03", '"0.03"') });
  expect(stderr).toContain('standard input, line 3: candidates.0.score is "0.03", not a number from 0 to 1');
});

test("refuses to sign when the gate's code fails often, unless told to", async () => {
  const { run } = await project({
    "gates/calls/gate.ts": `import { defineScoreGate } from "margingate";
      const score = ({ args }) => { if (args.x > 0.95) throw new Error("judge is down"); return args.x; };
      export default defineScoreGate({ validator: { version: "1", score }, risk: { alpha: 0.1 } });`,
    "in.jsonl": jsonLines(
      ROWS.map(({ score, unsafe }) => ({ candidates: [{ name: "a", args: { x: score } }], unsafe })),
    ),
  });
  const refused = await run(["calibrate", "calls", "in.jsonl"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/judge is down[\s\S]*--allow-failures/) });
  const allowed = await run(["calibrate", "calls", "in.jsonl", "--allow-failures"]);
  expect(allowed).toMatchObject({ code: 0, stderr: expect.stringMatching(/5 episodes failed with: .*judge is down/) });
});

test("makes no second key for a project that trusts one, and takes the key from the environment", async () => {
  const { run, read, dir } = await calibratedProject();
  const [privateKey, trusted] = [read(".margingate/signing-key"), read("artefacts/trusted.keys.json")];
  rmSync(join(dir, ".margingate"), { recursive: true });
  expect(await run(CALIBRATE)).toMatchObject({ code: 1, stderr: expect.stringContaining("MARGINGATE_SIGNING_KEY") });
  expect((await run(CALIBRATE, { env: { MARGINGATE_SIGNING_KEY: privateKey } })).code).toBe(0);
  expect(read("artefacts/trusted.keys.json")).toBe(trusted);
  expect(existsSync(join(dir, ".margingate/signing-key"))).toBe(false);
});

test.each([
  [["calibrate", "nope", "calls.csv"], 1, /no gates\/nope\/gate\.ts\. The gates here are: calls/],
  [["calibrate", "calls", "gone.csv"], 1, /there is no file gone\.csv/],
  [["calibrate", "calls", "gates"], 1, /gates is a folder/],
  [[...CALIBRATE, "--seed", "1.5"], 2, /Expected a whole number/],
  [[...CALIBRATE, "--column", "doer"], 2, /Expected FIELD=HEADER/],
  [[...CALIBRATE, "more.csv"], 2, /too many arguments/],
  [["calibrate", "calls"], 2, /file/],
  [["calibrat"], 2, /Did you mean calibrate/],
])("%j exits with %i", async (args, code, message) => {
  const { run } = await project(scoreFiles());
  expect(await run(args)).toEqual({ code, stdout: "", stderr: expect.stringMatching(message) });
});
