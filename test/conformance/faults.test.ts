import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { decide, loadCalibration } from "margingate";
import { expect, onTestFinished, test } from "vitest";
import { TRUSTED_KEYS_FILE } from "../../cli/project/layout.ts";
import { scoreSource } from "../support/gates.ts";
import { makeProject } from "../support/project.ts";
import { scoreGate } from "../support/scored.ts";

const fault = (name) => resolve(process.env.MARGINGATE_CASES, "faults", name);

async function calibrated(file) {
  const project = await makeProject({ "gates/calls/gate.ts": scoreSource() });
  onTestFinished(project.remove);
  return { project, ...(await project.run(["calibrate", "calls", fault(file)])) };
}

test("scores that the file holds in single precision and the wire in double stay within α", async () => {
  const { project } = await calibrated("float32-file.csv");
  const gate = scoreGate({ alpha: 0.05 });
  const keys = JSON.parse(project.read(TRUSTED_KEYS_FILE));
  const byDoer = await loadCalibration(gate, project.read("artefacts/calls.json"), keys);
  const live = JSON.parse(readFileSync(fault("float32-live.json"), "utf8"));
  const passed = [];
  for (const [score, unsafe] of live) {
    const request = { candidates: [{ name: "any", score }], versions: { validator: "1" } };
    if ((await decide(gate, request, byDoer.default)).bound) passed.push(unsafe);
  }
  expect(passed.filter(Boolean).length / live.length).toBeLessThanOrEqual(0.05);
  expect(passed.length / live.length).toBeGreaterThan(0.1);
});

test("a score for which higher is riskier is not signed", async () => {
  const { project, code, stdout } = await calibrated("higher-is-riskier.csv");
  expect(code).toBe(3);
  expect(stdout).toMatch(/score is inverted.*labels are flipped/);
  expect(() => project.read("artefacts/calls.json")).toThrow(/ENOENT/);
});
