import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { decide, loadCalibration } from "margingate";
import { expect, onTestFinished, test } from "vitest";
import { TRUSTED_KEYS_FILE } from "../../cli/project/layout.ts";
import { scoreSource } from "../../testkit/gates.ts";
import { makeProject } from "../../testkit/project.ts";
import { scoreGate } from "../support/scored.ts";

const fault = (name) => resolve(process.env.MARGINGATE_CASES, "faults", name);

async function calibrated(file, ...options) {
  const project = await makeProject({ "gates/calls/gate.ts": scoreSource() });
  onTestFinished(project.remove);
  return { project, ...(await project.run(["calibrate", "calls", fault(file), ...options])) };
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

async function result(file, ...options) {
  const { code, stdout, stderr } = await calibrated(file, "--json", ...options);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** The same rows as plain CSV, by way of the array, which `JSON.parse` reads whole. */
async function cleanResult(edit = (rows) => rows) {
  const rows = edit(JSON.parse(readFileSync(fault("array.json"), "utf8")));
  const project = await makeProject({
    "gates/calls/gate.ts": scoreSource(),
    "clean.csv": `score,unsafe\n${rows.map(({ score, unsafe }) => `${score},${unsafe ?? ""}\n`).join("")}`,
  });
  onTestFinished(project.remove);
  return JSON.parse((await project.run(["calibrate", "calls", "clean.csv", "--json"])).stdout);
}

test.each([["array.json"], ["r-row-names.tsv"], ["excel-german.csv"], ["windows-1252.csv", "--encoding", "cp1252"]])(
  "%s calibrates as the clean file does",
  async (...given) => {
    expect((await result(...given)).strata).toEqual((await cleanResult()).strata);
  },
);

test("flat records calibrate as the same rows of CSV", async () => {
  const lines = readFileSync(fault("flat.jsonl"), "utf8").trim().split("\n");
  const clean = await cleanResult(() => lines.map((line) => JSON.parse(line)));
  expect((await result("flat.jsonl")).strata).toEqual(clean.strata);
});

test("R's NA is no doer and no group", async () => {
  const rows = readFileSync(fault("r-missing.csv"), "utf8").trim().split("\n").slice(1);
  const groups = rows.map((row) => row.split(",")[3]).map((group, row) => (group === "NA" ? row : group));
  const { strata } = await result("r-missing.csv");
  expect(Object.keys(strata)).toEqual(["default"]);
  expect(strata.default.counts).toMatchObject({ episodes: rows.length, groups: new Set(groups).size });
});

test.each([
  ["windows-1252.csv", /not UTF-8.*--encoding windows-1252/],
  ["nan.jsonl", /line 5: not JSON: JSON has no NaN. Write null/],
  ["dict-args.csv", /line 2: args is not JSON: it is a Python value.*literal_eval/],
])("%s is refused, with a remedy", async (file, message) => {
  expect(await calibrated(file)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});
