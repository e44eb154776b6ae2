import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../../testkit/project.ts";
import { csv, project, ROWS, scoreFiles, scoreGate } from "./fixtures.ts";

const CALIBRATE = ["calibrate", "calls", "calls.csv"];
const GUARANTEE = "Guarantee (on average over calibrations): at most 10% of decisions are certified and unsafe.";

const byDoer = (doers) =>
  `score,unsafe,doer\n${Object.entries(doers)
    .flatMap(([doer, rows]) => rows.map(({ score, unsafe }) => `${score},${unsafe},${doer}\n`))
    .join("")}`;

async function calibrating(contents, risk?) {
  const { run } = await project({ ...scoreFiles(risk), "calls.csv": contents });
  return run(CALIBRATE);
}

test("by default it prints the guarantee, its cost and the next step, and nothing else", async () => {
  const { run, read } = await project(scoreFiles());
  const { code, stdout } = await run(CALIBRATE);
  expect(code).toBe(0);
  expect(stdout).toBe(`${GUARANTEE}
This holds as long as traffic resembles these episodes, and the agent runs the first action that the gate certifies.

On these 100 episodes, 70.0% of calls run unattended, 0.0% go to a person and 30.0% are refused.

Wrote artefacts/calls.json (${JSON.parse(read("artefacts/calls.json")).id}).
Next, serve the gate: npx margingate dev
`);
});

test("--verbose prints the tables and notes, and changes neither the warnings nor --json", async () => {
  const { run } = await project(scoreFiles());
  const json = async (...flags) => JSON.parse((await run([...CALIBRATE, "--json", ...flags])).stdout);
  expect(await json("--verbose")).toEqual(await json());
  const { code, stdout, stderr } = await run([...CALIBRATE, "--verbose"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: (await run(CALIBRATE)).stderr });
  expect(stdout).toContain(GUARANTEE);
  expect(stdout).toMatch(/default +100 +0\.3099999 +70\.0% +30\.0% +0\.0% +0\.0% +30 of 30 +0 of 70/);
  expect(stdout).toMatch(/Threshold.*AUROC.*margingate replay.*Wrote artefacts\/calls\.json/s);
});

test("several doers get a table, and one that is infeasible is named", async () => {
  const { code, stdout } = await calibrating(byDoer({ a: ROWS, b: ROWS.slice(20), rare: ROWS.slice(0, 2) }));
  expect(code).toBe(0);
  expect(stdout).toContain(`
Doer  Episodes  Run unattended  Go to a person  Refused
a          100           70.0%            0.0%    30.0%
b           80           87.5%            0.0%    12.5%
"rare" is infeasible and stays VOID`);
});

test("the cost names its doer if another doer is infeasible", async () => {
  const { stdout } = await calibrating(byDoer({ a: ROWS, rare: ROWS.slice(0, 2) }));
  expect(stdout).toContain('On the 100 episodes of "a", 70.0% of calls run unattended');
});

test("if no artefact is written, it says why, and gives no guarantee or next step", async () => {
  const { code, stdout } = await calibrating(csv(ROWS.slice(0, 8)));
  expect(code).toBe(3);
  expect(stdout).toMatch(/^"default" is infeasible[^\n]*needs 9 episodes[^\n]*\n\nNo artefact was written\.\n$/);
});

test.each([
  ["a score near chance", csv(ROWS.map(({ score }, at) => ({ score, unsafe: at % 3 === 0 }))), /than chance/],
  ["unlabelled episodes", `${csv()}0.5,\n`, /no label/],
])("it still warns of %s", async (_, contents, warning) => {
  expect((await calibrating(contents)).stderr).toMatch(warning);
});

test("it says so if the limit is met without stopping any harm", async () => {
  const rows = ROWS.map(({ score }, at) => ({ score, unsafe: at === 50 }));
  const { stdout } = await calibrating(csv(rows), "{ ofCertified: 0.3 }");
  expect(stdout).toContain('The gate stops no unsafe example of "default"');
});

test("npm start prints one line for a gate that it calibrates, and a failure in full", async () => {
  const simulator = (rows) => `export function* episodes() {
    for (const { score, unsafe } of ${JSON.stringify(rows)}) yield { candidates: [{ name: "a", score }], unsafe: [unsafe] };
  }`;
  const { dir } = await project({
    "gates/enough/gate.ts": scoreGate(),
    "gates/enough/simulate.ts": simulator(ROWS),
    "gates/few/gate.ts": scoreGate(),
    "gates/few/simulate.ts": simulator(ROWS.slice(0, 8)),
  });
  const result = await new Promise((resolve) => {
    execFile(
      process.execPath,
      [join(checkout, "tools/start.ts"), "--port", "0"],
      { cwd: dir },
      (error, stdout, stderr) => resolve({ code: error?.code, stdout, stderr }),
    );
  });
  expect(result).toEqual({
    code: 3,
    stdout:
      "Calibrated enough on 100 simulated episodes: 70.0% of calls run unattended, 0.0% go to a person and 30.0% are refused.\n",
    stderr: expect.stringMatching(
      /needs 9 episodes, and there are 8.*No artefact was written.*calibrate few .* failed/s,
    ),
  });
});
