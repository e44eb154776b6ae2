import { replay } from "margingate";
import { expect, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { percent } from "../../cli/format.ts";
import { episodes } from "../../template/gates/tank/simulate.ts";
import { scoreSource } from "../../testkit/gates.ts";
import { csv, project, ROWS, scoreFiles } from "./fixtures.ts";

test("sets the library's figures side by side, and sweeps α", async () => {
  const { run, dir } = await project();
  await run(["init", "."]);
  const args = ["replay", "tank", "gates/tank/episodes.jsonl", "--splits", "3", "--seed", "4", "--alpha", "0.1,0.0001"];
  const { code, stdout } = await run(args);
  const { gate } = await loadGate(dir, "tank");
  const { overall } = await replay(gate, episodes(2000, 1), { splits: 3, seed: 4, alphas: [0.1] });
  const cells = (title) => new RegExp(`^${title}  .*`, "m").exec(stdout)[0].match(/[\d.]+%/g);

  expect(code).toBe(0);
  expect(stdout).toMatch(/Ungated +Likeliest hypothesis +This gate +With a learned score\n/);
  expect(cells("Certified and unsafe")).toEqual(
    [overall.ungated, overall.likeliest, overall.gated, overall.learned].map(({ unsafe }) => percent(unsafe.mean)),
  );
  const { certified, rejected, asked, unsafe, unsafeOfCertified } = overall.sweep.at(-1);
  expect(cells("0\\.1")).toEqual(
    [certified, rejected, asked, unsafe, unsafeOfCertified].map(({ mean }) => percent(mean)),
  );
  expect(cells("0\\.0001 \\*")[0]).toBe("0.0%");
});

test("reads CSV, names what α bounds where it counts tasks, and lists doers", async () => {
  const rows = ROWS.map(({ score, unsafe }, row) => `${score},${unsafe},${"ab"[row % 2]},task-${row % 50}`);
  const byTask = scoreSource().replace("alpha:", 'groupLoss: "mean", alpha:');
  const { run } = await project({
    "gates/calls/gate.ts": byTask,
    "in.csv": `score,unsafe,agent,group\n${rows.join("\n")}`,
  });
  const { stdout } = await run(["replay", "calls", "in.csv", "--splits", "2", "--column", "doer=agent"]);
  expect(stdout).toMatch(/Ungated +This gate\n[\s\S]*Risk \(task-average\)[\s\S]*\nDoer .*\na .*\nb /);
});

test.each([
  ["ofCertified: 0.3", ["--alpha", "0.4"], "ofCertified"],
  ["ofUnsafe: 0.3", ["--limit", "0.4"], "ofUnsafe"],
  ["alpha: 0.5, ofCertified: 0.3", ["--sweep", "ofCertified", "--limit", "0.4"], "ofCertified"],
])("a gate with %s sweeps its own limit with %j", async (risk, flags, limit) => {
  const { run } = await project({
    "gates/calls/gate.ts": scoreSource().replace("alpha: 0.05", risk),
    "calls.csv": csv(ROWS),
  });
  const { stdout } = await run(["replay", "calls", "calls.csv", "--splits", "2", ...flags]);
  expect(stdout).toMatch(new RegExp(`^${limit} +Certified.*\\n0\\.3 \\(this gate\\).*\\n0\\.4 `, "m"));
  expect(stdout.includes("Certified among harmful")).toBe(limit === "ofUnsafe");
  expect((await run(["replay", "calls", "calls.csv", "--sweep", "cost"])).stderr).toContain('no limit "cost"');
});

test("exits with 3 if the splits are too small to calibrate", async () => {
  const { run } = await project({ ...scoreFiles(), "calls.csv": csv(ROWS.slice(0, 10)) });
  const { code, stdout } = await run(["replay", "calls", "calls.csv", "--json"]);
  expect(code).toBe(3);
  expect(JSON.parse(stdout).overall).toMatchObject({ feasible: false, calibratedOn: 7, need: 9 });
});

test("says when a rule is left out for want of a column", async () => {
  const rule = `{ name: "live", verdict: "REJECT", message: "", fires: (_, __, { stage }) => stage !== "live" }`;
  const rows = Array.from({ length: 100 }, (_, at) => `${at / 100},${at < 20},live`);
  const { run } = await project({
    "gates/scored/gate.ts": scoreSource(`rules: [${rule}],`),
    "calls.csv": ["score,unsafe,METADATA.STAGE", ...rows].join("\n"),
  });
  const { stderr } = await run(["replay", "scored", "calls.csv", "--splits", "1"]);
  expect(stderr).toContain('In 100 episodes the rule "live" reads metadata.stage, which is not given');
});
