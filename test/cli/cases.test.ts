import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { writeArtefact } from "../../cli/project/artefacts.ts";
import { trustFirstKey } from "../../cli/project/signing-key.ts";
import { buildArtefact } from "../../core/artefact/build.ts";
import { calibrate } from "../../core/index.ts";
import { readCase } from "../../core/regression/cases.ts";
import { tankSource } from "../../testkit/gates.ts";
import { checkout } from "../../testkit/project.ts";
import { loadExample } from "../../testkit/simulations/examples-trial.ts";
import yard from "../../testkit/yard.ts";
import { tank } from "../support/tank.ts";
import { calibratedProject, project, scoreFiles, scoreGate } from "./fixtures.ts";

const lines = (...cases) => cases.map((each) => `${JSON.stringify(each)}\n`).join("");
const scored = (name, score, expected, more = {}) => ({
  name,
  check: { candidates: [{ name: "call", score }], versions: { validator: "1" } },
  expect: expected,
  ...more,
});
const CASES = "gates/calls/cases.jsonl";

test("the examples' cases hold before and after calibration", { tags: ["long"] }, async () => {
  const { dir, run } = await project();
  cpSync(join(checkout, "gates"), join(dir, "gates"), { recursive: true });
  const names = readdirSync(join(dir, "gates"));
  const before = JSON.parse((await run(["test", "--json"])).stdout);
  expect(before).toMatchObject({ ok: true, failed: 0, warnings: [], gates: names.map((gate) => ({ gate })) });

  const { privateKey } = await trustFirstKey(dir);
  for (const name of names) {
    const { gate, episodes } = await loadExample(name);
    const result = await calibrate(gate, episodes(1500, 1), { seed: 1 });
    await writeArtefact(dir, name, buildArtefact(await loadGate(dir, name), result, Date.now()), privateKey);
  }
  const { code, stdout } = await run(["test", "--json"]);
  expect(code, stdout).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ passed: before.passed + before.skipped, skipped: 0, warnings: [] });
});

test("cases leave the artefact valid, a wrong one fails, and a stale artefact is named", async () => {
  const { run, write } = await calibratedProject();
  const high = scored("high", 0.9, { decision: "PASS" }, { needsCalibration: true });
  write(CASES, lines(high, scored("low\u001b", 0.1, { decision: "PASS", reasonCode: "CERTIFIED" })));
  const wrong = await run(["test"]);
  expect(wrong.code).toBe(1);
  expect(wrong.stdout).toMatch(/^calls: 1 of 2 cases passed, 1 failed\n {2}FAILED "low\\u001b" \(gates.*jsonl:2\)/);
  expect(wrong.stdout).toMatch(
    /expected PASS, CERTIFIED\n +got +REJECT_ACTION, SCORE_TOO_LOW\n[\s\S]*score 0.1, threshold/,
  );

  write(CASES, lines(high, scored("vague", 0.1, { decision: "ASK" })));
  write("gates/calls/gate.ts", `// edited\n${scoreGate()}`);
  const stale = await run(["test", "calls"]);
  expect(stale.code).toBe(3);
  expect(stale.stdout).toMatch(/FAILED "high"[\s\S]*The gate is VOID: .*gates\/calls\/gate.ts changed/);
  expect(stale.stderr).toMatch(/"vague" .* passes only by CALIBRATION_VOID/);
});

test("a context takes the place of the snapshot, which otherwise runs", async () => {
  const check = { candidates: [{ name: "readGauge" }] };
  const { run } = await project({
    "gates/tank/gate.ts": tankSource("snapshot: () => ({ level: 1, flow: 1, night: true }),"),
    "gates/tank/cases.jsonl": lines(
      { name: "given", check: { ...check, context: { level: 1, flow: 1 } }, expect: { decision: "PASS" } },
      { name: "fetched", check, expect: { decision: "ASK", reasonCode: "RULE_ASK" } },
      { name: "position", check, expect: { decision: "ASK", candidate: 1 } },
    ),
  });
  const { cases } = JSON.parse((await run(["test", "--json"])).stdout).gates[0];
  expect(cases.map(({ result }) => result)).toEqual(["passed", "passed", "failed"]);
});

const ask = scored("a", 0.5, { decision: "ASK" });

test.each([
  ["no file", undefined, 1, /there is no gates\/calls\/cases.jsonl/],
  ["an empty file", "\n", 1, /holds no case/],
  ["only skipped cases", lines({ ...ask, needsCalibration: true }), 3, /no case was run/],
  ["a name used twice", lines(ask, ask), 1, /line 2: line 1 already has a case called "a"/],
])("%s is no pass", async (_, text, code, message) => {
  const { run } = await project({ ...scoreFiles(), ...(text && { [CASES]: text }) });
  expect(await run(["test"])).toMatchObject({ code, stderr: expect.stringMatching(message) });
});

const valid = { name: "a", check: { candidates: [{ name: "look" }] }, expect: { decision: "PASS" } };
const session = { actors: ["north"], state: {} };

test.each([
  [{ expect: undefined, expected: valid.expect }, /"expected"/],
  [{ expect: { decision: "PASS", reason: "CERTIFIED" } }, /expect: .*"reason"/],
  [{ expect: { decision: "REJECT" } }, /expect.decision: .*"REJECT_RULE"/],
  [{ expect: { decision: "ASK", reasonCode: "RULE" } }, /expect.reasonCode: .*"RULE_ASK"/],
  [{ check: { ...valid.check, contxt: {} } }, /check: .*"contxt"/],
  [{ check: { ...valid.check, gate: "other" } }, /this file is for "yard"/],
  [{ check: { ...valid.check, overrideToken: "t" } }, /only a worker/],
  [{ check: { candidates: [{ name: "look", score: 1 }] } }, /candidates.0.score: this gate runs that part itself/],
  [{ session: { ...session, age: 1 } }, /session: .*"age"/],
  [{ name: " " }, /^name:/],
])("a case with %j is refused", (changes, message) => {
  expect(() => readCase({ ...valid, ...changes }, "yard", yard)).toThrow(message);
});

test("only a gate with a world takes a session", () => {
  expect(readCase({ ...valid, session }, "yard", yard).session).toMatchObject(session);
  expect(() => readCase({ ...valid, session }, "tank", tank())).toThrow(/no world/);
});
